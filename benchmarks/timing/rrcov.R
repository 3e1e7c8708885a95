# Time one of rrcov's classifiers. Prints the CPU seconds of a fit, and its error on the test rows.
# Arguments: the method, the number of columns, and the training and test files. Those hold doubles,
# row by row, with the class last.
suppressMessages(library(rrcov))
arguments <- commandArgs(TRUE)
p <- as.integer(arguments[2])
read_rows <- function(path) {
  rows <- matrix(readBin(path, "double", file.size(path) / 8), ncol = p + 1, byrow = TRUE)
  list(X = rows[, seq_len(p)], y = factor(rows[, p + 1]))
}
fit <- switch(arguments[1],
  mcd = function(X, y) Linda(X, y),
  ogk = function(X, y) Linda(X, y, method = "ogk"),
  mrcd = function(X, y) Linda(X, y, method = "mrcd"),
  m = function(X, y) Linda(X, y, cov.control = CovControlMest()),
  s = function(X, y) Linda(X, y, cov.control = CovControlSest()),
  mm = function(X, y) Linda(X, y, cov.control = CovControlMMest()),
  mve = function(X, y) Linda(X, y, cov.control = CovControlMve()),
  qda = function(X, y) QdaCov(X, y),
  pursuit = function(X, y) LdaPP(X, y, method = "mad")
)

set.seed(1)
invisible(fit(matrix(rnorm(80), 40), factor(rep(1:2, 20))))  # Loads and compiles R's code.
train <- read_rows(arguments[3])
times <- c()
while (sum(times) < 0.5) {
  times <- c(times, sum(system.time(model <- fit(train$X, train$y), gcFirst = FALSE)[1:2]))
}
test <- read_rows(arguments[4])
cat(mean(times), mean(predict(model, test$X)@classification != test$y))
