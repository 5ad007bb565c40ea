# Writes pupils.csv, which is simulated, and lme4's results. Run it in this folder.
#
# r_mixed.json also has two of lme4's data sets. cbpp is from Lesnoff and others (2004), Preventive
# Veterinary Medicine 64, 27-40. sleepstudy is from Belenky and others (2003), Journal of Sleep
# Research 12, 1-12.
suppressMessages({library(lme4); library(lmerTest)})
set.seed(3); n <- 600
school <- c(sample(24, n - 3, TRUE, prob = (1:24)^1.2), 25:27)  # unbalanced, with groups of one
d <- data.frame(school = sprintf("s%02d", school), class = sample(3, n, TRUE), rater = sample(12, n, TRUE),
  pair = sample(rep(1:200, 3)), x = round(rnorm(n), 2), year = sample(2001:2012, n, TRUE),
  income = round(rlnorm(n, 10, 0.5)), arm = sample(c("a", "b", "c"), n, TRUE), w = sample(3, n, TRUE),
  shift = round(runif(n, -0.5, 0.5), 2), trials = sample(2:9, n, TRUE))
effect <- function(group, sd) rnorm(nlevels(factor(group)), 0, sd)[factor(group)]
own <- effect(school, 0.9)
z <- with(d, -0.3 + 0.7 * x + 0.4 * (arm == "b") + 1e-5 * (income - 25000) + own + effect(rater, 0.6) +
  (0.4 * own + effect(school, 0.6)) * x + effect(paste(school, class), 0.6) + effect(school, 0.12) * (year - 2006))
d$passed <- rbinom(n, 1, plogis(z)); d$hits <- rbinom(n, d$trials, plogis(z))
d$agreed <- rbinom(n, 1, plogis(d$x + effect(d$pair, 2)))
d$score <- round(500 + 40 * (z + rnorm(n) / sqrt(d$w)), 1)
d$noise <- round(ave(rnorm(n), school, FUN = function(e) e - 0.9 * mean(e)), 2)
d$gappy <- replace(d$x, sample(n, 30), NA); d$site <- replace(d$school, sample(n, 20), NA)
write.csv(d, "pupils.csv", row.names = FALSE, quote = FALSE, na = "")

tight <- list(rhobeg = 2e-3, rhoend = 1e-9)
binary <- function(formula, data = d, link = "logit", ...) do.call(glmer, list(formula, data, binomial(link), ...,
  control = glmerControl("bobyqa", tolPwrss = 1e-14, optCtrl = tight)))
linear <- function(formula, data = d, ...) do.call(lmer, list(formula, data, ...,
  control = lmerControl("bobyqa", optCtrl = tight)))
out <- list(cbpp = as.list(cbpp), sleepstudy = as.list(sleepstudy))
record <- function(name, fit) {
  table <- summary(fit)$coefficients; parts <- as.data.frame(VarCorr(fit))
  out[[name]] <<- list(estimate = table[, 1], std_error = table[, 2], log_likelihood = c(logLik(fit)),
    aic = AIC(fit), sd = sort(parts$sdcor), fitted = head(fitted(fit)), df = if (isLMM(fit)) table[, "df"])
  invisible(fit)
}
more <- function(name, ...) out[[name]] <<- c(out[[name]], list(...))
effects <- function(name, fit) with(as.data.frame(ranef(fit)), more(name, effect = condval, effect_error = condsd))

herds <- cbind(incidence, size - incidence) ~ period + (1 | herd)
fit <- record("herds", binary(herds, cbpp)); effects("herds", fit)
more("herds", limits = unname(confint(fit)), drop1 = drop1(fit, test = "Chisq")$LRT[-1],
  pearson = head(residuals(fit, "pearson")))
record("herds by quadrature", binary(herds, cbpp, nAGQ = 25))
fit <- record("sleep", linear(Reaction ~ Days + (Days | Subject), sleepstudy)); effects("sleep", fit)
more("sleep", limits = unname(confint(fit)), tests = ranova(fit)$LRT[-1])
apart <- record("sleep apart", linear(Reaction ~ Days + (Days || Subject), sleepstudy))
flat <- linear(Reaction ~ 1 + (Days | Subject), sleepstudy)
more("sleep", against = c(anova(apart, fit)$Chisq[2], anova(flat, fit)$Chisq[2]))
record("sleep by ML", linear(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE))

record("slopes", binary(passed ~ x + arm + (1 + x | school)))
record("uncorrelated", binary(passed ~ x + (1 + x || school)))
record("nested", binary(cbind(hits, trials - hits) ~ x + (1 | school / class)))
effects("crossed", record("crossed", binary(cbind(hits, trials - hits) ~ x + (1 + x | school) + (1 | rater))))
record("probit", binary(passed ~ x + (1 | school) + (1 | rater), link = "probit"))
record("cloglog", binary(passed ~ x + (1 + x | school), link = "cloglog"))
record("weighted", binary(passed ~ x + offset(shift) + (1 | school), weights = d$w))
record("gaps", binary(passed ~ 0 + gappy + (1 | site)))
record("small groups", binary(agreed ~ x + (1 | pair), nAGQ = 25))
record("small probit", binary(agreed ~ x + (1 | pair), link = "probit", nAGQ = 25))
# lme4 needs these columns rescaled, and the tests undo that.
record("raw units", binary(cbind(hits, trials - hits) ~ I(income / 1e4) + I((year - 2006) / 5) + (I((year - 2006) / 5) | school)))
effects("linear crossed", record("linear crossed", linear(score ~ x + arm + (x | school) + (1 | school:class) + (1 | rater))))
record("linear nested", linear(score ~ x + (1 | school / class)))
record("precision", linear(score ~ x + offset(10 * shift) + (1 | school), weights = d$w))
record("repeated", linear(score ~ x + (1 | school), d[rep(1:n, d$w), ]))
record("levels", linear(score ~ arm + (0 + arm | school)))
record("no variance", linear(noise ~ x + (1 | school)))
writeLines(jsonlite::toJSON(out, digits = I(8), auto_unbox = TRUE, null = "null"), "r_mixed.json")
