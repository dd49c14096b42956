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

- define: Times(x, c, power)
  doc: x times the tensor c if power is 1, and x divided by it if power is -1.
  forms:
    - is: x * c
      where:
        - power = 1
    - is: x / c
      where:
        - power = -1

- define: Plus(x, c, sign)
  doc: x plus the tensor c if sign is 1, and x minus it if sign is -1.
  forms:
    - is: x + c
      where:
        - sign = 1
    - is: x - c
      where:
        - sign = -1

- define: varies_along(c, x, axis)
  doc: c broadcasts to x, and holds one value for each index of that axis, or one for all.
  value: |
    aligned = range(rank(x) - rank(c), rank(x))
    fits(c, x) and all(size == 1 or at == axis for at, size in zip(aligned, shape(c)))

- define: is_half_of_gelu(x, k)
  doc: x times k may be the last step of a spelled-out GELU, which runtimes fuse only while it is whole.
  value: k == 0.5 and producer(x) == "Mul"
