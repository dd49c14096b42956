# Definitions that many rules share. Users' rules can use them too.

- define: Permuted(x, p)
  doc: x with its axes in the order p.
  forms:
    - is: x
      where:
        - p = axes(x)
    - is: Transpose(x, perm=p)

- define: Scaled(x, k)
  doc: The float tensor x times the number k.
  forms:
    - is: x * c
      where:
        - is_float(c)
        - k = scalar(c)
        - fits(c, x)
    - is: x / c
      where:
        - is_float(c)
        - k = 1 / scalar(c)
        - fits(c, x)
