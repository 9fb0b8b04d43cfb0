"""Linear algebra on word ids: tensors, slices, word vectors and pair factors."""
