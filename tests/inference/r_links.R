# Writes R's results under the probit and cloglog links, on the simulated examples/patients.csv.
# Run it in this folder.
library(sandwich); library(marginaleffects); library(brglm2)
d <- read.csv("../../examples/patients.csv"); d$marker <- 1 * (d$sick == 1 & d$age > 75)
new <- data.frame(age = c(30, 70), dose = c(1, 2), race = c("white", "black"), smoke = c("no", "yes"))
out <- list(); tight <- glm.control(epsilon = 1e-15, maxit = 200)
se <- function(v) sqrt(diag(v))
keep <- function(name, own) for (key in names(own)) out[[paste(link, name, key)]] <<- own[[key]]
record <- function(name, fit) {
  tests <- drop1(fit, test = "LRT")
  keep(name, list(coef = coef(fit), classical = se(vcov(fit)), p = summary(fit)$coefficients[, 4],
    cluster = se(vcovCL(fit, cluster = d$clinic)), drop1 = tests$LRT[-1],
    fit = c(deviance(fit), fit$null.deviance, logLik(fit), AIC(fit), BIC(fit)),
    leverage = head(hatvalues(fit)), cooks = head(cooks.distance(fit))))
  for (type in c("deviance", "pearson", "response")) keep(name, setNames(list(head(residuals(fit, type))), type))
  for (type in c("HC0", "HC1", "HC2", "HC3")) keep(name, setNames(list(se(vcovHC(fit, type = type))), type))
  fit
}
model <- function(left, more = "") as.formula(paste(left, "~ age + log(dose) + race + smoke", more))
for (link in c("probit", "cloglog")) {
  family <- binomial(link)
  plain <- record("plain", glm(model("sick"), family, d, control = tight))
  record("offset", glm(model("sick", "+ offset(shift)"), family, d, control = tight))
  record("origin", glm(sick ~ 0 + age + log(dose), family, d, control = tight))
  record("trials", glm(model("cbind(hits, trials - hits)"), family, d, control = tight))
  record("weighted", glm(model("sick"), family, d, weights = w, control = tight))

  # confint interpolates, so each limit is found as a root instead.
  X <- model.matrix(plain)
  limit <- function(j, side) uniroot(function(b)
    glm.fit(X[, -j], d$sick, offset = b * X[, j], family = family, control = tight)$deviance -
      deviance(plain) - qchisq(0.95, 1),
    sort(coef(plain)[j] + c(0, 3 * side * se(vcov(plain))[j])), tol = 1e-12)$root
  z <- predict(plain, new, se.fit = TRUE); p <- predict(plain, new, "response", se.fit = TRUE)
  effects <- avg_slopes(plain, numderiv = "richardson")
  keep("plain", list(profile = sapply(1:ncol(X), function(j) c(limit(j, -1), limit(j, 1))),
    predicted = c(p$fit, p$se.fit, family$linkinv(z$fit + outer(z$se.fit, qnorm(c(0.025, 0.975))))),
    margins = c(effects$estimate, effects$std.error),
    compare = anova(glm(sick ~ age, family, d, control = tight), plain)$Deviance[2]))

  firth <- glm(sick ~ age + marker, family, d, method = "brglmFit", type = "MPL_Jeffreys",
    epsilon = 1e-12, maxit = 1000, slowit = 0.5)
  keep("firth", list(coef = coef(firth), classical = se(vcov(firth))))
}
lines <- sapply(names(out), function(k) sprintf('"%s": [%s]', k, paste(sprintf("%.10g", out[[k]]), collapse = ", ")))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "r_links.json")
