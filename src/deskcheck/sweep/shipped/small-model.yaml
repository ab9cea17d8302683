# Every study, with diagnosis and repair, on a model that a laptop can run. Give it a small limit.
name: small-model
datasets: [starter]
studies:
  output:
    styles:
      # A model this small keeps to the answer's form only when it has seen it.
      - &shown {name: few_shot, template: direct, examples: few-shot/examples.yaml}
      - cot
  input: {}
  tiers: {styles: [*shown]}
  robustness: {inputs: 4, styles: [*shown]}
  exceptions:
    styles:
      - {name: unwarned, template: plain, examples: few-shot/examples.yaml}
      - {name: warned, template: may_raise, examples: few-shot/examples.yaml}
  consistency: {authors: [smollm2-135m], inputs: 2}
  vm: {per_tier: 1, length: 3}
diagnose: true
repair: true
models:
  - name: smollm2-135m
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    temperature: 0.2
    max_tokens: 96
