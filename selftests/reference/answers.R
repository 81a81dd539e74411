# SPDX-License-Identifier: GPL-2.0-or-later
# answers.R TRACE SEED: fits on the first half of the rows, and tests MARS on the second.
suppressMessages({library(earth); library(glmnet)})
arguments <- commandArgs(TRUE)
all <- as.matrix(read.csv(arguments[1]))
half <- seq_len(nrow(all) / 2)
x <- all[half, -1]
y <- all[half, 1]
say <- function(name, values) cat(name, arguments[2], sprintf("%.10g", values), fill = 10000)

say("wald", summary(lm(y ~ x))$coefficients[-1, "t value"]^2)
path <- glmnet(x, y, thresh = 1e-14)
for (step in c(2, 10, 20, 30, 45))
  say(paste0("lasso", step), c(path$lambda[step], path$beta[, step]))
for (degree in 1:2)
  say(paste0("mars", degree), sqrt(mean((predict(earth(x, y, degree = degree), all[-half, -1]) - all[-half, 1])^2)))
