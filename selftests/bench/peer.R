# SPDX-License-Identifier: GPL-2.0-or-later
# peer.R TRACE SOLVER TEST REPEATS: prints the least seconds from CSV to fit and for
# the fit alone, and the fit's quality.
suppressMessages({library(earth); library(glmnet); library(data.table)})
arguments <- commandArgs(TRUE)
setDTthreads(0)
degree <- match(arguments[2], c("piecewise", "quadratic"))
now <- function() as.numeric(Sys.time())
whole <- alone <- Inf
for (round in seq_len(as.integer(arguments[4]))) {
  start <- now()
  table <- fread(arguments[1])
  x <- as.matrix(table[, -1])
  read <- now()
  fit <- if (is.na(degree)) glmnet(x, table$watts) else earth(x, table$watts, degree = degree)
  whole <- min(whole, now() - start)
  alone <- min(alone, now() - read)
}
test <- fread(arguments[3])
cat(whole, alone, if (is.na(degree)) 1 - tail(fit$dev.ratio, 1) else
  sqrt(mean((predict(fit, as.matrix(test[, -1])) - test$watts)^2)), "\n")
