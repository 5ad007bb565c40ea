# Writes examples/patients.csv, which is simulated, and R's results on it. Run it in this folder.
library(sandwich); library(MASS); library(nnet)
set.seed(1); n <- 240
d <- data.frame(age = round(runif(n, 18, 80)), dose = round(rlnorm(n), 2),
  race = sample(c("black", "other", "white"), n, TRUE), smoke = sample(c("no", "yes"), n, TRUE),
  clinic = sample(letters[1:20], n, TRUE), w = sample(1:4, n, TRUE), shift = round(rnorm(n) / 2, 2),
  trials = sample(3:12, n, TRUE))
z <- with(d, 0.04 * (age - 50) + 0.5 * log(dose) + 0.8 * (smoke == "yes") - 0.6 * (race == "white"))
d$sick <- rbinom(n, 1, plogis(z)); d$hits <- rbinom(n, d$trials, plogis(z))
d$score <- round(z + rnorm(n) * (1 + d$dose / 2), 3)
d$grade <- c("a", "b", "c")[1 + (z + rlogis(n) > -0.5) + (runif(n) < 0.4)]
write.csv(d, "../../examples/patients.csv", row.names = FALSE, quote = FALSE)

out <- list(); tight <- glm.control(epsilon = 1e-14, maxit = 100)
new <- data.frame(age = c(30, 70), dose = c(1, 2), race = c("white", "black"), smoke = c("no", "yes"))
record <- function(name, fit) {
  se <- function(v) sqrt(diag(v))
  tests <- drop1(fit, test = if (inherits(fit, "glm")) "LRT" else "F")
  own <- list(coef = coef(fit), classical = se(vcov(fit)), cluster = se(vcovCL(fit, cluster = d$clinic)),
    p = summary(fit)$coefficients[, 4], deviance = deviance(fit), aic = AIC(fit), bic = BIC(fit),
    null_deviance = fit$null.deviance, drop1 = tests[-1, ncol(tests) - 1], drop1_p = tests[-1, ncol(tests)],
    leverage = head(hatvalues(fit)), cooks = head(cooks.distance(fit)),
    pearson = head(residuals(fit, "pearson")), deviance_residuals = head(residuals(fit, "deviance")))
  for (type in c("HC0", "HC1", "HC2", "HC3")) own[[type]] <- se(vcovHC(fit, type = type))
  for (key in names(own)) if (!is.null(own[[key]])) out[[paste(name, key)]] <<- own[[key]]
  fit
}
right <- "age + log(dose) + race + smoke"
logit <- function(left, more = "") as.formula(paste(left, "~", right, more))
plain <- record("plain", glm(logit("sick"), binomial, d, control = tight))
record("weighted", glm(logit("sick"), binomial, d, weights = w, control = tight))
record("offset", glm(logit("sick", "+ offset(shift)"), binomial, d, control = tight))
record("trials", glm(logit("cbind(hits, trials - hits)"), binomial, d, control = tight))
record("interaction", glm(sick ~ age * smoke + race * smoke, binomial, d, control = tight))
line <- record("linear", lm(logit("score"), d))
record("precision", lm(logit("score"), d, weights = w))
out[["plain profile"]] <- t(confint(plain))
link <- predict(plain, new, se.fit = TRUE)
out[["plain confidence"]] <- plogis(link$fit + outer(link$se.fit, qnorm(c(0.025, 0.975))))
out[["linear prediction"]] <- predict(line, new, interval = "prediction")[, 2:3]
out[["poly deviance"]] <- deviance(glm(sick ~ poly(age, 3), binomial, d, control = tight))
out[["spline deviance"]] <- deviance(glm(sick ~ splines::bs(age, df = 5), binomial, d, control = tight))
many <- multinom(grade ~ age + race, d, reltol = 1e-15, maxit = 1000, trace = FALSE)
out[["multinomial coef"]] <- t(coef(many)); out[["multinomial classical"]] <- t(summary(many)$standard.errors)
lines <- sapply(names(out), function(k) sprintf('"%s": [%s]', k, paste(sprintf("%.10g", out[[k]]), collapse = ", ")))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "r_reference.json")
