# The DeepSeek-R1 distillations on every study. It needs a node with four 80 GB GPUs; the models
# take turns where there are too few for all at once.
name: full
seed: 0
datasets: [cruxeval, humanevalplus, livecodebench]
studies:
  output: {styles: [direct, cot]}
  input: {}
  tiers: {}
  robustness: {inputs: 10}
  exceptions: {}
  consistency: {authors: [r1-qwen-32b, r1-llama-70b]}
  vm: {per_tier: 50}
diagnose: true
repair: true
models:
  - &r1
    name: r1-qwen-1.5b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
    gpus: 1
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
  - {<<: *r1, name: r1-qwen-7b, model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B}
  - {<<: *r1, name: r1-llama-8b, model: deepseek-ai/DeepSeek-R1-Distill-Llama-8B}
  - {<<: *r1, name: r1-qwen-14b, model: deepseek-ai/DeepSeek-R1-Distill-Qwen-14B}
  - {<<: *r1, name: r1-qwen-32b, model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B, gpus: 2}
  - {<<: *r1, name: r1-llama-70b, model: deepseek-ai/DeepSeek-R1-Distill-Llama-70B, gpus: 4}
