# Writes R's marginal effects, drop1 tables and curves for examples/patients.csv. Run it in this folder.
library(marginaleffects); library(nnet); library(splines); library(jsonlite)
d <- read.csv("../../examples/patients.csv", stringsAsFactors = TRUE)
d$flag <- as.numeric(d$w > 2)
d$ward <- factor(letters[as.integer(d$clinic) %% 6 + 1])
d$wing <- factor(LETTERS[(as.integer(d$ward) + 1) %/% 2])  # each wing is two wards
d$months <- 12 * d$age
d$white <- as.numeric(d$race == "white")
gapped <- subset(d, race != "white" | smoke == "no")

fitted <- function(formula, data = d) {
  model <- as.formula(formula)
  if (startsWith(formula, "score")) return(lm(model, data))
  if (startsWith(formula, "grade")) return(multinom(model, data, reltol = 1e-15, maxit = 1000, trace = FALSE))
  glm(model, binomial, data, control = glm.control(epsilon = 1e-12))
}

margins <- function(formula, options = setNames(list(), character()), ...) {
  found <- as.data.frame(avg_slopes(fitted(formula), newdata = d, eps = 1e-4, numderiv = list("fdcenter", eps = 2e-6), ...))
  level <- sub(" - .*", "", found$contrast)
  term <- ifelse(level %in% c("dY/dX", "1"), found$term, paste0(found$term, "[", level, "]"))
  list(formula = formula, options = options, term = paste(found$group, term),
    derivative = level == "dY/dX", estimate = found$estimate, std_error = found$std.error)
}

dropped <- function(formula, gap = FALSE) {
  fit <- fitted(formula, if (gap) gapped else d)
  found <- drop1(fit, test = if (inherits(fit, "glm")) "LRT" else "F")[-1, ]
  list(formula = formula, gap = gap, term = I(rownames(found)), df = I(found$Df),
    deviance = I(if (inherits(fit, "glm")) found$Deviance else found$RSS), p_value = I(found[[ncol(found)]]))
}

write_json(list(
  margins = list(
    margins("sick ~ age + I(age^2) + log(dose) + race * smoke + flag"),
    margins("sick ~ age * flag + sqrt(dose) + I(shift / (1 + dose))", list(cov = "HC3"), vcov = "HC3"),
    margins("sick ~ bs(age, knots = c(40, 60), Boundary.knots = c(10, 90)) + poly(shift, 2, raw = TRUE) * flag", list(cluster = "clinic"), vcov = ~clinic),
    margins("sick ~ abs(age - 40) + I((age > 60) * (age - 60)) + exp(shift):dose"),
    margins("sick ~ dose + flag + offset(log(dose))"),
    margins("cbind(hits, trials - hits) ~ age + flag * race", wts = "trials"),
    margins("score ~ age * flag + log(dose) * race"),
    margins("grade ~ age * flag + log(dose) + smoke")),
  drop1 = list(
    dropped("sick ~ age + wing + ward"), dropped("sick ~ ward + wing + age"),
    dropped("score ~ age + months + white + race"), dropped("sick ~ white + race + age:flag"),
    dropped("score ~ age + I(age^2) + I(age^3) + I(age^4) + I(age^5)"),
    dropped("sick ~ age + race * smoke", TRUE), dropped("score ~ wing * flag + ward - 1"))
), "r_effects.json", digits = 10, auto_unbox = TRUE, na = "null", pretty = TRUE)
