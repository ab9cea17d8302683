# What `deskcheck run` does with no file and no GPU.
name: starter
datasets: [starter]
studies:
  output:
    styles:
      # A model this small keeps to the answer's form only when it has seen it.
      - name: few_shot
        template: direct
        examples:
          - {code: "def f(a, b):\n    return a * b - 1", input: "3, 4", output: "11"}
          - {code: "def f(s):\n    return [s.upper(), len(s)]", input: "'oak'", output: "['OAK', 3]"}
          - {code: "def f(s):\n    return s[1:] + '!'", input: "'pine'", output: "'ine!'"}
traces: true
models:
  - name: smollm2-360m
    engine: transformers
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0
    max_tokens: 96
