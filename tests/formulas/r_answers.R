# What R fits for each formula on standard input: r_answers.R TABLE.csv OUTPUT.json
library(splines)
rcs <- rms::rcs
lsp <- rms::lsp
pol <- rms::pol
cut2 <- Hmisc::cut2
paths <- commandArgs(TRUE)
table <- read.csv(paths[1], check.names = FALSE)
table$flag <- as.logical(table$flag)
table$day <- as.Date("2019-11-20") + (0:599 * 37) %% 500
table$soon <- as.Date("2020-02-20") + (0:599 * 7) %% 30
# What these mean in lubridate and dplyr.
year <- function(x) as.POSIXlt(x)$year + 1900
month <- function(x) as.POSIXlt(x)$mon + 1
quarter <- function(x) as.POSIXlt(x)$mon %/% 3 + 1
between <- function(x, left, right) x >= left & x <= right
coalesce <- function(...) Reduce(function(a, b) ifelse(is.na(a), b, a), list(...))
replace_na <- coalesce
na_if <- function(x, y) replace(x, x == y, NA)

# New rows: two inside the training range, and one beyond each end of it.
new <- table[1:4, ]
numbers <- c("a", "b", "x", "unit.price", "net weight")
new[1:2, numbers] <- table[5:6, numbers]
new[3, numbers] <- 3.9
new[4, numbers] <- 0.3

gaps <- table
gaps$a[seq(7, 600, 7)] <- gaps$b[seq(11, 600, 11)] <- gaps$z[seq(50, 600, 50)] <- NA
gaps$g[seq(9, 600, 9)] <- NA
gaps$flag[seq(13, 600, 13)] <- NA
tables <- list(all = table, few = table[1:80, ], gaps = gaps)

answer <- function(case) {
  table <- tables[[case$rows]]
  formula <- as.formula(case$formula)
  if ("." %in% all.vars(formula)) table$day <- table$soon <- NULL
  fit <- if (case$model == "linear") {
    lm(formula, table)
  } else {
    glm(formula, binomial, table, control = list(epsilon = 1e-9))
  }
  # Leave out what has no finite or well-determined answer.
  errors <- sqrt(diag(vcov(fit)))
  kept <- model.matrix(fit)[, !is.na(errors), drop = FALSE]
  kept <- sweep(kept, 2, sqrt(colSums(kept^2)), "/")
  stopifnot(kappa(kept, exact = TRUE) < 1e5, length(errors) < 60, deviance(fit) > 1e-6)
  stopifnot(case$model == "linear" || all(abs(fit$linear.predictors) < 12))
  case <- c(case, deviance = deviance(fit), rank = fit$rank)
  case$estimate <- I(unname(coef(fit)))
  case$std_error <- I(unname(errors))
  # R works out mean(x) and the like afresh from new rows, and so predicts with another model.
  relearned <- "(mean|sd|median|quantile|var)\\(|[^ ~:(]\\(.*scale|cut\\([^,]*, [34]\\)|cut2"
  reads_outcome <- any(all.vars(formula[[2]]) %in% all.vars(formula[[3]]))
  if (!anyNA(errors) && !reads_outcome && !grepl(relearned, sub(".*~", "", case$formula))) {
    predicted <- tryCatch(predict(fit, new, type = "response"), error = function(e) NA)
    if (!anyNA(predicted)) case$new <- I(unname(predicted))
  }
  case
}

cases <- jsonlite::fromJSON(file("stdin"), simplifyVector = FALSE)
quietly <- function(case) tryCatch(suppressMessages(suppressWarnings(answer(case))), error = function(e) NULL)
lines <- sapply(Filter(Negate(is.null), lapply(cases, quietly)), jsonlite::toJSON,
                auto_unbox = TRUE, digits = I(7), na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), paths[2])
