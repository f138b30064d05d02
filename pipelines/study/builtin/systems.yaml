title: The surveyed systems
note: >-
  The paper's figures are those of Table 3 of Ayana et al. (2017), for systems that were trained on
  Gigaword's 3.8 million pairs. Those under Test are for Gigaword's test set.
sets: [test, duc2004]
rows:
  - {name: Hedge Trimmer, preset: hedge-trimmer}
  - {name: TOPIARY, preset: topiary}
  - name: ABS
    preset: abs
    paper: {duc2004: [26.55, 7.06, 22.05], test: [29.55, 11.32, 26.42]}
  - name: ABS+
    preset: abs-plus
    paper: {duc2004: [28.18, 8.49, 23.81], test: [29.76, 11.88, 26.96]}
  - name: Luong-NMT
    preset: luong
    paper: {duc2004: [28.55, 8.79, 24.43], test: [33.10, 14.45, 30.71]}
  - name: words-lvt2k-1sent
    preset: lvt2k
    paper: {duc2004: [28.35, 9.46, 24.59], test: [32.67, 15.59, 30.64]}
  - name: ABS+AMR
    preset: abs-amr
    paper: {duc2004: [28.80, 7.83, 23.62]}
  - name: RAS-LSTM
    preset: ras-lstm
    paper: {duc2004: [27.41, 7.69, 23.06], test: [32.55, 14.70, 30.03]}
  - name: RAS-Elman
    preset: ras-elman
    paper: {duc2004: [28.97, 8.26, 24.06], test: [33.78, 15.97, 31.15]}
  - name: LenEmb
    preset: len-emb
    paper: {duc2004: [26.73, 8.40, 23.88]}
  - {name: LenInit, preset: len-init}
  - {name: FSC, preset: asc-fsc, set: {model.system: null, mle.unlabelled: 0}}
  - name: ASC+FSC
    preset: asc-fsc
    paper: {test: [34.16, 15.94, 31.92]}
  - {name: COPYNET, preset: copynet}
  - {name: Pointer softmax, preset: pointer-softmax}
  - {name: SSNT, preset: ssnt}
  - name: MLE
    paper: {duc2004: [24.92, 8.60, 22.55], test: [32.67, 15.23, 30.56]}
  - name: MRT
    objective: mrt
    paper: {duc2004: [30.41, 10.87, 26.79], test: [36.54, 16.59, 33.44]}
comparisons:
  - {claim: Linguistic features help, better: words-lvt2k-1sent, than: MLE}
  - {claim: Linguistic features help, better: ABS+AMR, than: ABS+}
  - {claim: Linguistic features help, better: ABS+AMR, than: ABS}
  - {claim: A bidirectional encoder helps, better: MLE, than: ABS+, metrics: [rouge2, rougeL]}
  - {claim: Recurrent decoders beat the NNLM, better: RAS-Elman, than: ABS}
  - {claim: Recurrent decoders beat the NNLM, better: RAS-LSTM, than: ABS}
  - {claim: Recurrent decoders beat the NNLM, better: Luong-NMT, than: ABS}
  - {claim: "Extractive tuning helps, on DUC above all", better: ABS+, than: ABS}
  - {claim: LenEmb trails most systems, better: Luong-NMT, than: LenEmb}
  - {claim: The autoencoder helps, better: ASC+FSC, than: FSC}
  - {claim: MRT beats MLE, better: MRT, than: MLE}
  - {claim: MRT beats the other systems, better: MRT, than: RAS-Elman}
  - {claim: MRT beats the other systems, better: MRT, than: words-lvt2k-1sent}
  - {claim: MRT beats the other systems, better: MRT, than: ASC+FSC}
