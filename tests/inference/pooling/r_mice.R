# Writes copies.csv and r_mice.json. Run it in this folder.
suppressMessages({library(mice); library(survey); library(marginaleffects)})
set.seed(1)
n <- 120
d <- data.frame(
  x = round(rnorm(n), 2), z = round(runif(n, 0, 4), 2), g = factor(sample(c("a", "b", "c"), n, TRUE)),
  w = sample(1:4, n, TRUE), site = rep(1:30, each = 4)
)
eta <- 0.8 * d$x + 0.3 * d$z + (d$g == "b") - 1
d$y <- rbinom(n, 1, plogis(eta))
d$score <- round(eta + rnorm(n), 2)
d$grade <- findInterval(eta + rlogis(n), c(-0.7, 0.8))
d$x[sample(n, 35)] <- NA
d$g[sample(n, 25)] <- NA
imputed <- mice(d, m = 5, printFlag = FALSE)
write.csv(complete(imputed, "long", include = TRUE)[c(".imp", names(d))], "copies.csv",
          row.names = FALSE, quote = FALSE, na = "")
copies <- complete(imputed, "all")
exact <- glm.control(epsilon = 1e-14)

each <- function(fit, formula) as.mira(lapply(copies, function(own) fit(formula, own)))
pooled <- function(fit, formula, smaller = NULL, dfcom = NULL) {
  fits <- each(fit, formula)
  found <- pool(fits, dfcom = dfcom)
  table <- summary(found, conf.int = TRUE)
  answer <- list(
    term = as.character(table$term), estimate = table$estimate, std_error = table$std.error,
    df = table$df, p_value = table$p.value, ci_low = table[["2.5 %"]], fmi = found$pooled$fmi
  )
  if (!is.null(smaller)) answer$d1 <- D1(fits, each(fit, smaller), dfcom = dfcom)$result[1, c(1, 4)]
  answer
}
logit <- function(f, own) glm(f, binomial, own, control = exact)
probit <- function(f, own) glm(f, binomial("probit"), own, control = exact)
design <- function(f, own) svyglm(f, svydesign(~site, weights = ~w, data = own), family = quasibinomial, control = exact)
ordered <- function(f, own) ordinal::clm(f, data = own, control = list(gradTol = 1e-10))
differences <- avg_comparisons(with(imputed, glm(y ~ x + z + g, binomial, control = exact)), variables = "g")
answers <- list(
  logit = pooled(logit, y ~ x + z + g, y ~ x + z),
  probit = pooled(probit, y ~ x * g, y ~ x + g),
  linear = pooled(function(f, own) lm(f, own), score ~ x + z + g, score ~ x + z),
  survey = pooled(design, y ~ x + z + g, y ~ x + z),
  ordinal = pooled(ordered, factor(grade) ~ x + g, dfcom = n - 5),
  r2 = pool.r.squared(with(imputed, lm(score ~ x + z + g)))[1],
  d2 = mitml:::.D2(c(7.1, 9.4, 5.2, 12.3, 8.8), 3)[c("F", "v")],
  margins = as.list(as.data.frame(differences)[c("estimate", "std.error")])
)
jsonlite::write_json(answers, "r_mice.json", digits = 12, auto_unbox = TRUE)
