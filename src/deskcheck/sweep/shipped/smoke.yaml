# Needs no GPU and no data set download. With a GPU, the same model runs on vLLM.
name: smoke
datasets:
  - {format: starter, limit: 8}
studies: [output]
models:
  - name: smollm2-135m
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    temperature: 0
    max_tokens: 64
