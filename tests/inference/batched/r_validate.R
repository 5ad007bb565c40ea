# Makes r_validate.json: Rscript r_validate.R, from this folder.
# The rows and the resamples come from arithmetic, which test_validate.py repeats.
suppressMessages(library(rms))

n <- 120
wave <- function(k) (sin(k * seq_len(n)^2) * 1000) %% 1
d <- data.frame(a = wave(1), b = wave(2), f = c("p", "q", "r")[1 + floor(3 * wave(3))])
d$amount <- 2 * d$a - d$b + (d$f == "q") + qlogis(wave(4)) / 2
d$event <- as.integer(d$amount > 0.8)
d$level <- findInterval(d$amount, c(0, 0.8, 1.6))
resamples <- lapply(1:12, function(k) 1 + floor(n * wave(10 + k)))

# rms draws each resample with sample(), so give it ours in turn.
validated <- function(fit) {
  k <- 0
  resample <- predab.resample
  environment(resample) <- list2env(
    list(sample = function(...) resamples[[k <<- k + 1]]), parent = asNamespace("rms")
  )
  method <- getS3method("validate", class(fit)[1])
  environment(method) <- list2env(list(predab.resample = resample), parent = asNamespace("rms"))
  found <- unclass(method(fit, B = length(resamples)))
  stopifnot(k == length(resamples))
  found <- found[, c("index.orig", "training", "test", "optimism", "index.corrected")]
  lapply(split(found, rownames(found)), unname)
}

jsonlite::write_json(
  list(
    logistic = validated(lrm(event ~ rcs(a, 3) + b + f, d, x = TRUE, y = TRUE, eps = 1e-12)),
    tied = validated(lrm(event ~ f, d, x = TRUE, y = TRUE, eps = 1e-12)),
    linear = validated(ols(amount ~ a + b + f, d, x = TRUE, y = TRUE)),
    ordinal = validated(lrm(level ~ a + b + f, d, x = TRUE, y = TRUE, eps = 1e-12))
  ),
  "r_validate.json", digits = 9
)
