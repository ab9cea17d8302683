# Full DeepSeek-R1 on two nodes of eight 80 GB GPUs that have FP8 (H100 or later): tensor parallel
# within each node, and a pipeline between them. docs/cluster.md has the memory arithmetic.
name: r1
datasets: [cruxeval, humanevalplus, livecodebench]
studies: [output, input, tiers, robustness, exceptions, vm]
diagnose: true
models:
  - name: r1
    engine: vllm
    model: deepseek-ai/DeepSeek-R1
    gpus: 16
    pipeline_parallel: 2
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
