# Makes patients.csv and r_margins.json. Run it in this folder: Rscript r_margins.R
suppressMessages({library(marginaleffects); library(survey); library(splines); library(lmerTest)})
options(marginaleffects_safe = FALSE)
set.seed(18)
n <- 300
d <- data.frame(
  age = round(runif(n, 20, 80)), bmi = round(rnorm(n, 27, 4), 1), smoke = rbinom(n, 1, 0.4),
  sex = sample(c("f", "m"), n, TRUE), race = sample(c("a", "b", "c"), n, TRUE),
  region = sample(c("east", "west"), n, TRUE), site = rep(1:30, each = 10), w = sample(1:4, n, TRUE))
d$stratum <- d$site %% 3
z <- with(d, (age - 50) / 25 + smoke * (0.5 + 0.6 * (sex == "m")) + (bmi - 27)^2 / 50 +
  0.5 * (race == "b") - 1 + rnorm(30, 0, 0.7)[site])
d$sick <- as.integer(z + rlogis(n) > 0)
d$score <- round(10 + z + rnorm(n), 2)
d$grade <- as.integer(cut(z + rlogis(n), c(-Inf, -1, 1, Inf)))
write.csv(d, "patients.csv", row.names = FALSE, quote = FALSE)
for (name in c("sex", "race", "region")) d[[name]] <- factor(d[[name]])
d$grade <- factor(d$grade)

terms <- "smoke * sex + age * smoke + race + ns(bmi, knots = c(25, 29), Boundary.knots = c(15, 40))"
of <- function(outcome, more = "") as.formula(paste(outcome, "~", terms, more))
exact <- glm.control(1e-14, 100)
logit <- glm(of("sick"), binomial, d, control = exact)
design <- svydesign(~site, strata = ~stratum, weights = ~w, data = d)
models <- list(
  logit = list(logit),
  cluster = list(logit, vcov = sandwich::vcovCL(logit, ~site)),
  robust = list(logit, vcov = sandwich::vcovHC(logit, "HC3")),
  probit = list(glm(of("sick"), binomial("probit"), d, control = exact)),
  linear = list(lm(of("score"), d)),
  survey = list(svyglm(of("sick"), design, family = quasibinomial, control = exact), wts = "w"),
  multinomial = list(nnet::multinom(of("grade"), d, reltol = 1e-16, maxit = 2000, trace = FALSE)),
  ordinal = list(MASS::polr(of("grade"), d, Hess = TRUE, control = list(reltol = 1e-15))),
  mixed = list(lmer(of("score", "+ (1 | site)"), d), re.form = NULL),
  absorbed = list(lm(of("score", "+ factor(site)"), d)))

# Rows go by outcome, then subgroup, and then term or value.
questions <- list(
  difference = list(avg_comparisons, variables = "smoke", by = "sex"),
  ratio = list(avg_comparisons, variables = "race", by = "region", comparison = "lnratioavg"),
  odds_ratio = list(avg_comparisons, variables = "smoke", comparison = "lnoravg", at = 50),
  risk = list(avg_predictions, variables = "smoke", by = c("sex", "smoke")),
  slope = list(avg_slopes, variables = "bmi", by = "sex", at = 50),
  values = list(avg_comparisons, variables = list(bmi = c(25, 32))),
  step = list(avg_comparisons, variables = list(age = 10), comparison = "lnratioavg"))

answer <- function(model, question) {
  rows <- d
  if (!is.null(question$at)) rows$age <- question$at
  question$at <- NULL
  found <- as.data.frame(do.call(question[[1]], c(
    model, question[-1], list(newdata = rows, numderiv = list("fdcenter", eps = 1e-5)))))
  keys <- intersect(c("group", "sex", "region", "smoke", "contrast"), names(found))
  unname(as.matrix(found[do.call(order, unname(found[keys])), c("estimate", "std.error")]))
}
margins <- lapply(setNames(nm = names(models)), function(name) {
  is_linear <- name %in% c("linear", "mixed", "absorbed")
  asked <- if (is_linear) questions[names(questions) != "odds_ratio"] else questions
  lapply(asked, function(question) answer(models[[name]], question))
})

held <- function(fit) {  # race[b] = race[c], and smoke + 50 * smoke:age = 1
  names <- colnames(model.matrix(fit))
  rbind((names == "raceb") - (names == "racec"), (names == "smoke") + 50 * (names == "smoke:age"))
}
single <- hypotheses(logit, "raceb = racec")
both <- hypotheses(logit, joint = "^race", joint_test = "chisq")
linear <- hypotheses(models$linear[[1]], joint = "^race")
surveyed <- regTermTest(models$survey[[1]], ~race)
mixed <- models$mixed[[1]]
joint <- contestMD(mixed, held(mixed), rhs = c(0, 1))
one <- contest1D(mixed, held(mixed)[2, ], rhs = 1)
tests <- list(
  single = c(single$statistic, single$p.value), logit = c(both$statistic, both$p.value),
  linear = c(linear$statistic, linear$p.value), survey = c(surveyed$Ftest, surveyed$p),
  mixed = c(joint[["F value"]], joint[["Pr(>F)"]]), mixed_single = c(one[["t value"]], one[["Pr(>|t|)"]]))

row <- transform(d[1, ], smoke = 1)
curve <- sapply(c(25, 32), function(x) unlist(comparisons(
  logit, list(bmi = c(20, x)), newdata = row, type = "link")[c("estimate", "std.error")]))
jsonlite::write_json(
  list(margins = margins, tests = tests, curve = unname(t(curve))), "r_margins.json", digits = I(9))
