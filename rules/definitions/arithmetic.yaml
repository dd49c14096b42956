# Arithmetic with numbers and constants, in each of its spellings.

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

- define: MaybeScaled(x, k)
  doc: x times the number k, which takes no node if it is 1.
  forms:
    - is: x
      where:
        - k = 1
    - is: Scaled(x, k)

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

- define: TimesNumber(x, k)
  doc: x times the number k.
  emit: x if k == 1 else x * k

- define: PlusMultiple(x, c, k)
  doc: x plus the number k times c, as Gemm adds its bias, which may be absent.
  emit: x + TimesNumber(c, k) if c and k else x

- define: clip_limit(x)
  doc: The bound that Clip applies to x when it is given none.
  value: largest(dtype(x)) if is_float(x) else inf

- define: Clamped(x, low, high)
  doc: min(max(x, low), high), for two numbers.
  forms:
    - is: Relu(x)
      where:
        - low, high = 0, inf
    - is: Max(x, c)
      where:
        - low, high = scalar(c), inf
        - fits(c, x)
    - is: Min(x, c)
      where:
        - low, high = -inf, scalar(c)
        - fits(c, x)
    - is: Clip(x, min=a, max=b)
      where:
        - low = -clip_limit(x) if a == none else max(a, -inf)
        - high = clip_limit(x) if b == none else min(b, inf)

- define: Typed(x, t)
  doc: x with the element type t.
  emit: x if dtype(x) == t else Cast(x, to=t)

- define: is_neutral(c, value, x)
  doc: c holds nothing but that value, and does not enlarge x.
  value: fits(c, x) and all_equal(c, value)

- define: is_half_of_gelu(x, k)
  doc: x times k may be the last step of a spelled-out GELU, which runtimes fuse only while it is whole.
  value: k == 0.5 and producer(x) == "Mul"

- define: can_rewrite(w)
  doc: w is a constant that nothing else reads, or so small that a copy costs nothing.
  value: is_const(w) and (uses(w) == 1 or prod(shape(w)) <= 1024)
