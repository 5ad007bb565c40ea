# Prints mgcv's REML fits of the cases in the present folder. tables.py runs it.
suppressMessages(library(mgcv))
shown <- seq_len(as.integer(commandArgs(TRUE)[1]))

answer <- function(case) {
  d <- read.csv(paste0(case$table, ".csv"), stringsAsFactors = TRUE)
  d$weight <- if (is.null(case$weights)) 1 else d[[case$weights]]
  family <- if (case$linear) gaussian() else binomial(if (is.null(case$link)) "logit" else case$link)
  if (grepl("site", case$formula)) d$site <- factor(d$site)
  formula <- sub("(1 | site)", "s(site, bs = 're')", case$formula, fixed = TRUE)
  fit <- gam(as.formula(formula), family, d, weights = weight, method = "REML")
  found <- summary(fit)
  whole <- predict(fit, d[shown, ], se.fit = TRUE)
  parts <- predict(fit, d[shown, ], type = "terms", se.fit = TRUE)
  curves <- rownames(found$s.table)
  by_curve <- function(values) unname(t(values[, curves, drop = FALSE]))
  list(estimate = I(unname(found$p.coeff)), std_error = I(unname(found$p.table[, 2])),
    edf = I(found$edf), df = I(unname(found$s.table[, 2])), p_value = I(found$s.pv),
    z = c(whole$fit), z_error = c(whole$se.fit), curves = by_curve(parts$fit),
    bands = by_curve(parts$se.fit), deviance = deviance(fit), aic = AIC(fit),
    last_variance = unname(fit$sig2 / tail(fit$sp, 1) * tail(fit$smooth, 1)[[1]]$S.scale[1]))
}

cases <- jsonlite::read_json("cases.json")
lines <- sapply(cases, function(case) jsonlite::toJSON(answer(case), digits = I(5), auto_unbox = TRUE))
cat("[\n", paste(lines, collapse = ",\n"), "\n]\n", sep = "")
