# The six DeepSeek-R1 distillations with their recommended sampling, for one or more nodes of eight
# 80 GB GPUs. docs/cluster.md has the memory arithmetic behind `gpus`.
name: r1-distillations
datasets: [cruxeval, humanevalplus, livecodebench]
studies: [output, input, tiers, robustness, exceptions, vm]
diagnose: true
models:
  - &r1
    name: r1-qwen-1.5b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
    gpus: 1
    samples: 4
    temperature: 0.6
    top_p: 0.95
    max_tokens: 16384
    engine_args: {max_model_len: 32768}
  - <<: *r1
    name: r1-qwen-7b
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-7B
  - <<: *r1
    name: r1-llama-8b
    model: deepseek-ai/DeepSeek-R1-Distill-Llama-8B
  - <<: *r1
    name: r1-qwen-14b
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
  - <<: *r1
    name: r1-qwen-32b
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-32B
    gpus: 4
  - <<: *r1
    name: r1-llama-70b
    model: deepseek-ai/DeepSeek-R1-Distill-Llama-70B
    gpus: 8
