# Lists of Einsum labels.

- define: positions(wanted, labels)
  doc: Where each wanted label stands among the labels.
  value: "[[at for at, label in zip(range(len(labels)), labels) if label == one][0] for one in wanted]"

- define: are_distinct(labels)
  doc: A label that is repeated within a term takes a diagonal.
  value: positions(labels, labels) == range(len(labels))

- define: among(labels, others)
  doc: The labels that the others have too.
  value: "[label for label in labels if label in others]"

- define: without(labels, others)
  doc: The labels that the others lack.
  value: "[label for label in labels if label not in others]"

- define: Relabelled(x, have, want)
  doc: x, whose axes have the labels `have`, with those in `want` in that order and the others summed.
  emit: |
    summed = positions(without(have, want), have)
    Permuted(ReduceSum(x, axes=summed, keepdims=0) if summed else x, positions(want, among(have, want)))
