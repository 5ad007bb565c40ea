# Makes r_measures.json: Rscript r_measures.R. Needs rms, pROC, Hmisc, sandwich and jsonlite.
suppressMessages({library(rms); library(pROC)})
set.seed(18)

case <- function(z, truth) {
  z <- round(z, 3)
  y <- rbinom(length(z), 1, plogis(truth))
  w <- round(runif(length(z), 0.5, 4), 1)
  p <- plogis(z)
  curve <- roc(y, z, levels = 0:1, direction = "<")
  exact <- glm.control(epsilon = 1e-13)
  line <- glm(y ~ z, binomial, control = exact)
  large <- glm(y ~ offset(z), binomial, control = exact)
  weighted <- glm(y ~ z, quasibinomial, weights = w, control = exact)
  level <- findInterval(truth + rlogis(length(z)), c(-2, -1, 0, 1))
  list(
    z = z, y = y, w = w, level = level,
    val_prob = as.list(val.prob(p, y, pl = FALSE)),
    auc = as.numeric(ci.auc(curve, method = "delong")),
    ks = unname(suppressWarnings(ks.test(z[y == 1], z[y == 0]))$statistic),
    line_errors = sqrt(diag(vcov(line))),
    in_the_large = coef(summary(large))[1, 1:2],
    weighted_line = c(coef(weighted), sqrt(diag(sandwich::sandwich(weighted)))),
    concordance = unname(Hmisc::rcorr.cens(z, level)["C Index"])
  )
}

x <- rnorm(300)
points <- sample(c(-3, -1.5, -0.5, 1), 200, TRUE, c(0.4, 0.3, 0.2, 0.1))
cases <- list(
  overfitted = case(1.6 * x - 0.5, x - 0.8),
  rare = case(x - 3, x + 0.3 * x^2 - 2.8),
  tied = case(points, 0.8 * points),
  small = case(x[1:25], x[1:25])
)
jsonlite::write_json(cases, "r_measures.json", digits = 10, auto_unbox = TRUE)
