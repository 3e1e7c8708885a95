# Writes robustbase.csv. Run it from this folder: Rscript robustbase.R
rows <- lapply(c("diabetes", "glass", "pima"), function(name) {
  table <- read.csv(file.path("..", "data", paste0(name, ".csv")), check.names = FALSE)
  table$label <- NULL
  data.frame(
    data = name,
    column = names(table),
    qn = sapply(table, robustbase::Qn, finite.corr = FALSE),
    mad = sapply(table, mad)
  )
})
write.csv(do.call(rbind, rows), "robustbase.csv", row.names = FALSE, quote = FALSE)
