# After "How Robustly do LLMs Understand Execution Semantics?". docs/papers.md has the queries, and
# how the method differs. The model needs two 80 GB GPUs; put yours in its place.
name: paper-robustness
datasets: [cruxeval]
studies:
  robustness:
    inputs: 10
    rewrites: [neutral_names, swap_operands, swap_branches, for_to_while, dead_code]
  exceptions: {styles: [plain, may_raise, check_first]}
models:
  - name: r1-qwen-32b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    gpus: 2
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
