# Writes summary_from_r.json. Run from this folder: Rscript summary_from_r.R
library(MASS)
reference <- function(name) {
  table <- read.csv(file.path("..", "data", paste0(name, ".csv")))
  X <- as.matrix(table[names(table) != "label"])
  y <- factor(table$label)
  fit <- lda(X, y)
  multivariate <- summary(manova(X ~ y), test = "Wilks")
  residuals <- resid(lm(X ~ y))
  deviations <- sqrt(colSums(residuals^2) / (nrow(X) - nlevels(y)))
  linear <- rrcov::LdaClassic(X, y)
  list(
    means = t(fit$means),
    scaling = fit$scaling,
    standardised = fit$scaling * deviations,
    structure = cor(residuals, residuals %*% fit$scaling),
    centroids = predict(fit, fit$means)$x,
    eigenvalues = multivariate$Eigenvalues[seq_along(fit$svd)],
    correlations = cancor(X, model.matrix(~y)[, -1])$cor,
    wilks = multivariate$stats[1, "Wilks"],
    bartlett = unname(rrcov::Wilks.test(X, y, method = "c")$parameter),
    column_wilks = unname(colSums(residuals^2) / colSums(scale(X, scale = FALSE)^2)),
    functions = rbind(linear@ldfconst, t(linear@ldf))
  )
}
names <- c("diabetes", "fish", "hemophilia")
jsonlite::write_json(sapply(names, reference, simplify = FALSE), "summary_from_r.json", digits = 10)
