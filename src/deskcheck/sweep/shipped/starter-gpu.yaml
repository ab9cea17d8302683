# What `deskcheck run` does with no file on a GPU. The model fits in 8 GB.
name: starter
datasets: [starter]
studies: [output]
traces: true
models:
  - name: r1-qwen-1.5b
    engine: vllm
    model: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
    temperature: 0.6
    top_p: 0.95
    max_tokens: 8192
    engine_args: {max_model_len: 12288}
