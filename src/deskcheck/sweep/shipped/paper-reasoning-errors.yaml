# After "Demystifying the Reasoning Errors of LLMs". docs/papers.md has the queries, and how the
# method differs. The model needs two 80 GB GPUs; put yours in its place.
name: paper-reasoning-errors
datasets: [execbench]
studies:
  tiers: {regular: 5, edge: 5, invalid: 2, styles: [cot]}
diagnose: true
repair: true
models:
  - name: r1-qwen-32b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    gpus: 2
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
