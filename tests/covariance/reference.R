# Writes reference.json: robustbase's, rrcov's and MASS's estimates on tests/data.
# Usage, from the repository's root: Rscript tests/covariance/reference.R [DATA_FOLDER OUTPUT]
suppressMessages(library(rrcov))
arguments <- c(commandArgs(TRUE), "tests/data", "tests/covariance/reference.json")

log_det <- function(S) as.numeric(determinant(S)$modulus)
# Whole matrices would make a large file.
summary_of <- function(center, S) {
  stopifnot(is.finite(S))
  list(location = unname(center), variances = unname(diag(S)), first_row = unname(S[1, ]),
       log_determinant = log_det(S))
}

estimators <- list(
  mcd = function(X) {
    fit <- covMcd(X)
    stopifnot(is.null(fit$singularity))
    list(size = fit$quan, objective = log_det(cov(X[fit$best, ])))
  },
  mcd_75 = function(X) {
    fit <- covMcd(X, alpha = 0.75)
    stopifnot(is.null(fit$singularity))
    list(size = fit$quan, objective = log_det(cov(X[fit$best, ])))
  },
  mve = function(X) {
    fit <- CovMve(X)
    radius <- sort(mahalanobis(X, fit@raw.center, fit@raw.cov))[fit@quan]
    list(size = fit@quan, objective = log_det(radius * fit@raw.cov))
  },
  mrcd = function(X) {
    fit <- CovMrcd(X)
    list(size = fit@quan, rho = fit@rho, objective = log_det(fit@cov))
  },
  s = function(X) with(list(fit = CovSest(X)), summary_of(fit@center, fit@cov)),
  mm = function(X) with(list(fit = CovMMest(X, maxiter = 500)), summary_of(fit@center, fit@cov)),
  ogk = function(X) {
    fit <- CovOgk(X)
    raw <- covOGK(X, sigmamu = scaleTau2)
    list(raw = summary_of(raw$center, raw$cov), kept = sum(fit@raw.wt),
         reweighted = summary_of(fit@center, fit@cov))
  },
  t = function(X) with(MASS::cov.trob(X, maxit = 5000, tol = 1e-9), summary_of(center, cov))
)

results <- list()
for (path in list.files(arguments[1], "csv$", full.names = TRUE)) {
  table <- read.csv(path, colClasses = c(label = "character"))
  X <- as.matrix(table[names(table) != "label"])
  groups <- c(list(all = seq_len(nrow(X))), split(seq_len(nrow(X)), table$label))
  for (group in names(groups)[lengths(groups) >= 15]) {
    rows <- X[groups[[group]], ]
    tall <- nrow(rows) >= 2 * ncol(rows)
    # R refuses some of these data, mostly for their ties.
    fits <- lapply(if (tall) estimators else estimators["mrcd"], function(estimate) {
      set.seed(1)
      tryCatch(suppressWarnings(estimate(rows)), error = function(error) NULL)
    })
    results[[paste(sub(".csv", "", basename(path)), group, sep = "/")]] <- Filter(length, fits)
  }
}
results <- Filter(length, results)
entries <- sapply(results, jsonlite::toJSON, auto_unbox = TRUE, digits = I(7))
lines <- paste0('"', names(results), '": ', entries, collapse = ",\n")
writeLines(c("{", lines, "}"), arguments[2])
