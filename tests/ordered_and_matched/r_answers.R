# Writes r_answers.json: some data, and R's ordinal and conditional fits of it. Run it in this folder.
# housing is from Madsen (1976), by way of MASS. wine is from Randall (1989), by way of ordinal.
# infert is from Trichopoulos et al. (1976), by way of R's datasets. The rest is simulated here.
suppressMessages({ library(ordinal); library(survival); library(sandwich); library(survey) })
set.seed(17); n <- 260
d <- data.frame(x = round(rnorm(n), 2), dose = round(rlnorm(n), 2), time = 1.7e9 + round(runif(n) * 3e7),
  g = sample(c("a", "b", "c"), n, TRUE, c(0.6, 0.3, 0.1)), w = sample(1:4, n, TRUE),
  o = round(rnorm(n) / 2, 2), site = sample(30, n, TRUE),
  set = sample(c(1:45, 101:105), n, TRUE, c(rexp(45), rep(0.1, 5))))
z <- with(d, 0.8 * x + 0.5 * log(dose) + 0.7 * (g == "b") + (time - 1.715e9) / 2e7)
d$amount <- round(z + rlogis(n), 3)
d$y <- c(1, 2, 3, 5, 8)[cut(d$amount, c(-Inf, -3.5, -0.5, 0.3, 2.5, Inf))]
d$case <- rbinom(n, 1, plogis(z + sin(d$set)))
d$x[c(3, 50)] <- NA; d$g[7] <- NA; d$y[11] <- NA; d$case[12] <- NA; d$set[13] <- NA
housing <- MASS::housing
out <- list(data = list(made = d, housing = housing, wine = wine[c("rating", "temp", "contact")],
  infert = infert[c("case", "spontaneous", "induced", "age", "stratum")]))
se <- function(v) unname(sqrt(diag(v)))
tight <- clm.control(gradTol = 1e-10, relTol = 1e-12, convergence = "silent")
alphabetical <- function(f) factor(as.character(f))
for (name in c("Infl", "Type", "Cont")) housing[[name]] <- alphabetical(housing[[name]])

cumulative <- function(fit, tests = FALSE) {
  cuts <- seq_along(fit$alpha); errors <- se(vcov(fit))
  own <- list(coef = unname(fit$beta), se = errors[-cuts], cuts = unname(fit$alpha), cut_se = errors[cuts],
    log_likelihood = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit))
  if (tests) c(own, list(drop1 = drop1(fit, test = "Chisq")$LRT[-1], profile = unname(confint(fit)))) else own
}
out$ordinal$housing <- cumulative(clm(Sat ~ Infl + Type + Cont, data = housing, weights = Freq, control = tight), TRUE)
polr <- MASS::polr(Sat ~ Infl + Type + Cont, housing, Freq, control = list(reltol = 1e-15))
out$polr <- list(coef = unname(coef(polr)), cuts = unname(polr$zeta))
made <- transform(d, y = factor(y), amount = factor(amount))
for (link in c("logit", "probit", "cloglog")) {
  fit <- clm(rating ~ temp + contact, data = wine, link = link, control = tight)
  out$ordinal[[paste("wine", link)]] <- cumulative(fit, TRUE)
  new <- data.frame(temp = factor(c("cold", "warm")), contact = factor(c("no", "yes")))
  out$intervals[[link]] <- lapply(predict(fit, new, se.fit = TRUE, interval = TRUE), c)
  out$ordinal[[paste("made", link)]] <- cumulative(
    clm(y ~ x * g + log(dose) + offset(o), data = made, link = link, control = tight))
}
out$ordinal$amount <- cumulative(clm(amount ~ x + g, data = made, control = tight))
# clm cannot fit raw seconds, so they are rescaled for it, and its answers are scaled back.
fit <- clm(y ~ x + I((time - 1.7e9) / 1e7), data = made, control = tight)
back <- diag(6); back[6, 6] <- 1e-7; back[1:4, 6] <- 170
fit$alpha <- (back %*% coef(fit))[1:4]; fit$beta <- (back %*% coef(fit))[5:6]
raw <- cumulative(fit); errors <- se(back %*% vcov(fit) %*% t(back))
out$ordinal$raw <- modifyList(raw, list(se = errors[5:6], cut_se = errors[1:4]))

complete <- na.omit(made[c("y", "x", "g", "w", "site")])
fit <- clm(y ~ x + g, data = complete, control = tight)
# HC1 counts the three slopes, and the cuts as one intercept.
out$robust <- list(HC0 = se(sandwich(fit)), HC1 = se(sandwich(fit) * nobs(fit) / (nobs(fit) - 4)),
  cluster = se(vcovCL(fit, cluster = complete$site)))
survey <- svyolr(y ~ x + g, svydesign(~site, weights = ~w, data = complete), control = list(reltol = 1e-15))
out$survey <- list(coef = unname(coef(survey)), se = se(vcov(survey)))

# The score test of common slopes, from the multinomial's own formulas.
score_test <- function(fit, y, x, tested) {
  cuts <- length(fit$alpha); wider <- function(row) cbind(diag(cuts), -outer(rep(1, cuts), row),
    kronecker(diag(cuts)[, -1], t(row[tested])))
  u <- 0; information <- 0
  for (i in seq_along(y)) {
    eta <- fit$alpha - sum(x[i, ] * fit$beta); p <- diff(c(0, plogis(eta), 1))
    slopes <- diff(rbind(0, dlogis(eta) * wider(x[i, ]), 0))
    u <- u + slopes[y[i], ] / p[y[i]]; information <- information + crossprod(slopes / sqrt(p))
  }
  c(u %*% solve(information, u))
}
x <- model.matrix(~ x + g, complete)[, -1]
out$score <- sapply(list(1:3, 1, 2:3), function(own) score_test(fit, as.integer(complete$y), x, own))

exact <- coxph.control(eps = 1e-13, toler.chol = 1e-15, iter.max = 100)
conditional <- function(fit) list(coef = unname(coef(fit)), se = se(vcov(fit)), aic = AIC(fit),
  log_likelihood = fit$loglik[2], null_deviance = -2 * fit$loglik[1])
fit <- clogit(case ~ spontaneous + induced + strata(stratum), infert, control = exact)
out$conditional$infert <- conditional(fit)
out$infert <- list(bic = BIC(fit), drop1 = drop1(fit, test = "Chisq")$LRT[2:3])
fit <- clogit(case ~ spontaneous + induced + strata(stratum), infert, method = "breslow", control = exact)
out$infert$response <- unname(residuals(fit)); out$infert$deviance <- unname(residuals(fit, "deviance"))
out$infert$HC0 <- se(crossprod(residuals(fit, "dfbeta", collapse = infert$stratum)))
fit <- coxph(Surv(rep(1, 248), case) ~ spontaneous + induced + strata(stratum), infert,
  weights = 1 + stratum %% 3, cluster = stratum %/% 2, ties = "breslow", control = exact)
out$infert$weighted <- list(coef = unname(coef(fit)), se = se(vcov(fit)))
out$conditional$made <- conditional(clogit(case ~ x * g + log(dose) + offset(o) + strata(set), d, control = exact))
out$conditional$raw <- conditional(clogit(case ~ x + time + strata(set), d, control = exact))
out$conditional$large <- conditional(clogit(case ~ x + dose + strata(g), d, control = exact))
out$conditional$joint <- conditional(clogit(case ~ x + dose + strata(g, w), d, control = exact))
jsonlite::write_json(out, "r_answers.json", digits = I(11), auto_unbox = TRUE, dataframe = "columns", na = "null")
