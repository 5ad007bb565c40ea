# Writes a simulated survey, and the results of R's survey and sandwich on it. Run it in this folder.
library(survey); library(sandwich)
set.seed(17); n <- 300
d <- data.frame(stratum = sample(letters[1:8], n, TRUE, 8:1 + 3), psu = sample(4, n, TRUE, 4:1),
  w = round(exp(rnorm(n, 6, 0.6))), age = sample(20:80, n, TRUE), pay = round(rnorm(n, 5e4, 1e4)),
  race = sample(c("a", "b", "c"), n, TRUE), wave = sample(25, n, TRUE), town = sample(30, n, TRUE))
shock <- rnorm(32)[as.integer(interaction(d$stratum, d$psu))]
z <- (d$age - 50) / 30 + (d$race == "b") + shock / 2 + rnorm(25)[d$wave] / 2
d$sick <- rbinom(n, 1, plogis(z)); d$score <- round(z + rnorm(n), 2)
d$pay[sample(n, 15)] <- NA; d$pay[d$stratum == "b" & d$psu == 2] <- NA  # a whole cluster lacks it
d$old <- 1 * (d$age > 50 & d$stratum != "c" & !(d$stratum == "d" & d$psu > 1))
d$few <- ifelse(d$stratum %in% c("a", "e"), 1, d$psu)
write.csv(d, "survey.csv", row.names = FALSE, na = "", quote = FALSE)

out <- list(); tight <- glm.control(epsilon = 1e-14, maxit = 100)
model <- function(y, right = "age + pay + race") as.formula(paste(y, "~", right))
record <- function(name, design, link = "logit") for (y in c("sick", "score")) {
  family <- if (y == "sick") quasibinomial(link) else gaussian()
  fit <- svyglm(model(y), design, family = family, control = tight)
  test <- regTermTest(fit, ~race); both <- regTermTest(fit, ~ age + race)
  out[[paste(name, y)]] <<- c(coef(summary(fit))[, c(1, 2, 4)], confint(fit)[, 1], degf(fit$survey.design),
    test$Ftest, test$p, both$Ftest, both$p)
}
design <- function(ids, strata = NULL) svydesign(ids, strata = strata, weights = ~w, data = d, nest = TRUE)
record("both", design(~psu, ~stratum)); record("probit", design(~psu, ~stratum), "probit")
record("clusters", design(~town)); record("strata", design(~1, ~stratum)); record("rows", design(~1))
record("subpopulation", subset(design(~psu, ~stratum), old == 1))
record("subpopulation of strata", subset(design(~1, ~stratum), old == 1))
record("subpopulation of rows", subset(design(~1), old == 1))
for (way in c("adjust", "average", "certainty")) {
  options(survey.lonely.psu = way); record(way, design(~few, ~stratum))
}
errors <- function(fit) sqrt(diag(vcovCL(fit, ~ wave + town)))
out[["two-way sick"]] <- errors(glm(sick ~ age + pay, binomial, d, control = tight))
out[["two-way score"]] <- errors(lm(score ~ age + pay, d))
lines <- sapply(names(out), function(k) sprintf('"%s": [%s]', k, paste(sprintf("%.9g", out[[k]]), collapse = ", ")))
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), "r_survey.json")
