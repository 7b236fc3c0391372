# Writes the data set that the package ships. Run from the repository's root.
state <- data.frame(State = rownames(state.x77), state.x77)
write.csv(state, "python/fastsubsets/datasets/state.csv", row.names = FALSE, quote = FALSE)
