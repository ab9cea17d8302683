# After the CoRE benchmark. docs/papers.md has the queries, and how the method differs. Each model
# both writes implementations and answers. They need two 80 GB GPUs; put yours in their place.
name: paper-core
datasets: [humanevalplus, livecodebench]
studies:
  consistency:
    authors: [r1-qwen-32b, r1-llama-8b]
    styles: [direct, cot, coc, rhda]
    rewrites: []  # independently written code only
    min_complexity: 3
    max_similarity: 0.7
    probes: 4
models:
  - &r1
    name: r1-qwen-32b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    gpus: 2
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
  - {<<: *r1, name: r1-llama-8b, model: deepseek-ai/DeepSeek-R1-Distill-Llama-8B, gpus: 1}
