# After Honeybadger: its 233 published rows, and generated programs for all eight tiers.
# docs/papers.md has the queries, and how the method differs. The model needs two 80 GB GPUs; put
# yours in its place.
name: paper-honeybadger
datasets: [honeybadger]
studies:
  vm: {per_tier: 50}
models:
  - name: r1-qwen-32b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    gpus: 2
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
