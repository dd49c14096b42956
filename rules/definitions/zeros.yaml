# Reshaping empty tensors where a size of 0 cannot mean 0, as before opset 14.

- define: ZerosToCopy(x, n)
  doc: The elements of x under n axes, which all have size 0 if x is empty.
  emit: Slice(Reshape(x, shape=[-1] + [1 for at in range(n - 1)]), [0 for at in range(n)], Expand(Size(x), [n]))
