# Writes a simulated panel, and the results of R's fixest and alpaca on it. Run it in this folder.
library(fixest)
set.seed(4); n <- 500
d <- data.frame(firm = sample(70, n, TRUE, rexp(70)), year = sample(2001:2008, n, TRUE),
  plant = sample(letters[1:5], n, TRUE), town = sample(25, n, TRUE), x = round(rnorm(n), 2),
  pay = round(rnorm(n, 5e4, 1e4)), kind = sample(c("a", "b", "c"), n, TRUE),
  w = sample(4, n, TRUE), shift = round(runif(n), 2), trials = sample(6, n, TRUE))
d$state <- d$firm %% 22
d$period <- d$year + 100 * (d$firm %% 2)  # odd and even firms share no period
z <- d$x + (d$pay - 5e4) / 2e4 + (d$kind == "b") + rnorm(70)[d$firm] + (d$year %% 3) / 2 - 1
d$y <- rbinom(n, 1, plogis(z)); d$hits <- rbinom(n, d$trials, plogis(z)); d$score <- round(z + rnorm(n), 2)
d$x[sample(n, 9)] <- NA; d$firm[sample(n, 4)] <- NA
write.csv(d, "panel.csv", row.names = FALSE, na = "", quote = FALSE)

out <- list(); setFixest_notes(FALSE)
model <- function(y, bar, right = "x + pay + kind") as.formula(paste(y, "~", right, "|", bar))
fitted <- function(y, bar, link = "logit", right = "x + pay + kind", data = d, ...) {
  if (y == "score") return(feols(model(y, bar, right), data, fixef.tol = 1e-10, ...))
  feglm(model(y, bar, right), data, binomial(link), fixef.tol = 1e-10, glm.tol = 3e-13, glm.iter = 200, ...)
}
record <- function(name, fit) {
  # Without K.adj, the classical errors of feglm are those of glm with a dummy for each group.
  classical <- ssc(K.adj = fit$method == "feols", K.exact = TRUE)
  out[[name]] <<- c(nobs(fit), coef(fit), se(fit, "iid", ssc = classical))
}
for (y in c("y", "score")) {
  for (bar in c("firm", "firm + year", "firm + year + plant", "firm + period", "firm + plant^year"))
    record(paste(y, bar), fitted(y, bar))
  record(paste(y, "offset"), fitted(y, "firm + year", offset = ~shift))
  record(paste(y, "learned"), fitted(y, "firm + year", right = "poly(pay, 2) + scale(town)", data = d[!is.na(d$firm), ]))
  fit <- fitted(y, "firm + year")
  errors <- list(HC1 = "hetero", firm = ~firm, state = ~state, town = ~town, "firm town" = ~ firm + town)
  for (name in names(errors)) out[[paste(y, "errors", name)]] <- coeftable(fit, errors[[name]])[, c(2, 4)]
  out[[paste(y, "weighted")]] <- coeftable(fitted(y, "firm + year", weights = ~w), ~firm)[, 1:2]
  out[[paste(y, "fit")]] <- c(logLik(fit), if (y == "score") r2(fit, c("r2", "wr2")) else AIC(fit))
}
for (link in c("probit", "cloglog")) record(link, fitted("y", "firm + year", link))
used <- d[obs(fitted("y", "firm + year")), ]
tight <- alpaca::feglmControl(dev.tol = 1e-14, center.tol = 1e-12, iter.max = 200)
for (link in c("logit", "probit")) for (bar in c("firm", "firm + year")) {
  fit <- alpaca::biasCorr(alpaca::feglm(model("y", bar), used, binomial(link), control = tight))
  out[[paste("corrected", link, bar)]] <- c(coef(fit), sqrt(diag(vcov(fit))))
}
lines <- sapply(names(out), function(k) sprintf('"%s": [%s]', k, paste(sprintf("%.9g", out[[k]]), collapse = ", ")))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "r_absorbed.json")
