- code: |
    def f(nums):
        return [n - 1 for n in nums]
  input: |-
    [5, 8]
  output: |-
    [4, 7]
- code: |
    def f(word, mark):
        return mark + word.upper()
  input: |-
    'fern', '#'
  output: |-
    '#FERN'
