# The README's example: a small model reasons about ten programs, and its mistakes are diagnosed.
name: example
datasets:
  - format: starter
    ids: [total, larger, factorial, gcd, digit-sum, collatz, floor-division, loop-else, odd-squares, running-max]
studies:
  output:
    styles:
      # A model this small works step by step only when it has seen that done.
      - name: worked
        template: cot
        examples:
          - code: "def f(numbers):\n    product = 1\n    for number in numbers:\n        product *= number\n    return product"
            input: "[2, 5, 3]"
            reasoning: |-
              product = 1
              number = 2, so product = 1 * 2 = 2
              number = 5, so product = 2 * 5 = 10
              number = 3, so product = 10 * 3 = 30
            output: "30"
          - code: "def f(n):\n    count = 0\n    while n > 2:\n        n = n // 3\n        count += 1\n    return count"
            input: "20"
            reasoning: |-
              n = 20, count = 0
              20 > 2 is True, so n = 20 // 3 = 6, count = 1
              6 > 2 is True, so n = 6 // 3 = 2, count = 2
              2 > 2 is False, so the loop ends
            output: "2"
diagnose: true
models:
  - name: smollm2-360m
    engine: transformers
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    temperature: 0
    max_tokens: 128
