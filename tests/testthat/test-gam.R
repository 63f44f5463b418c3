pair <- simulate_pair(n = 50, bands = 10, steps = 20)
pair$tokens$word[1:9] <- "wait"
fit <- difference_gam(pair$form, pair$tokens)
long <- long_table(pair$form, pair$tokens)
controls <- ~ . + s(duration) + s(speaking_rate) + pause_before + pause_after
paper <- update(value ~ te(time, band) + te(time, band, by = second), controls)
peer <- mgcv::bam(paper, data = long)

peer_difference <- function(model, long) {
  cells <- long[long$token == 1, ]
  at <- function(level) predict(model, transform(cells, second = level), type = "lpmatrix")
  contrast <- at(1) - at(0)
  list(estimate = c(contrast %*% coef(model)),
       se = sqrt(rowSums((contrast %*% vcov(model)) * contrast)))
}

test_that("the long table has each value at its token, band and time", {
  expect_equal(long$value, pair$form[cbind(long$token, long$band, long$time)])
  expect_equal(long$second, as.numeric(long$word == "weight"))
  expect_equal(long$duration, pair$tokens$duration[long$token])
})

test_that("surface, standard errors and AIC are those of bam on the long table", {
  expected <- peer_difference(peer, long)
  null <- mgcv::bam(update(value ~ second + te(time, band), controls), data = long)
  expect_near(c(t(fit$difference)), expected$estimate, 0.002)
  expect_near(c(t(fit$standard_error)) / expected$se, rep(1, 200), 0.002)
  expect_near(c(fit$aic, fit$null_aic), c(AIC(peer), AIC(null)), 0.3)
  expect_equal(c(AIC(fit), AIC(fit$model), AIC(fit$null_model) - fit$delta_aic), rep(fit$aic, 3))
  expect_near(c(BIC(fit), BIC(fit$model)), rep(BIC(peer), 2), 1.5)
  expect_equal(fit$fitted[2, , ] - fit$fitted[1, , ], fit$difference)
  expect_equal(fit$means[2, , ], colMeans(pair$form[pair$tokens$word == "weight", , ]))
})

test_that("mgcv's own methods agree with bam", {
  ours <- mgcv::summary.gam(fit$model)
  theirs <- summary(peer)
  for (part in c("n", "r.sq", "dev.expl", "scale", "residual.df", "p.table")) {
    expect_equal(ours[[part]], theirs[[part]], tolerance = 1e-3)
  }
  expect_equal(ours$s.table, theirs$s.table, tolerance = 0.01)
  expect_near(fitted(fit$model), fitted(peer), 0.01)
  expect_near(residuals(fit$model), residuals(peer), 0.01)
  expect_near(c(predict(fit)), fitted(peer), 0.01)
  expect_equal(lapply(model.frame(fit$model)[names(peer$model)], as.character),
               lapply(peer$model, as.character))
  rows <- long[c(1, 777, 9999), ]
  expect_equal(predict(fit, rows[c("word", "time", "band", paper_covariates)], se.fit = TRUE),
               predict(peer, rows, se.fit = TRUE), tolerance = 0.005, ignore_attr = TRUE)

  withr::local_pdf(NULL)
  drawn <- function(model) lapply(plot(model, seWithMean = TRUE, rug = FALSE), `[`, c("fit", "se"))
  expect_equal(drawn(fit$model), drawn(peer), tolerance = 0.01)
  expect_no_error(mgcv::vis.gam(fit$model, view = c("time", "band")))
  expect_refused(update(fit$model, . ~ . - pause_after), "cannot be updated")
})

test_that("a planted difference is recovered, and levels set its sign", {
  planted <- simulate_pair(n = 200)
  found <- difference_gam(planted$form, planted$tokens)
  expect_near(found$difference, planted$difference, 0.6)
  planted$tokens$word <- factor(planted$tokens$word, c("weight", "unused", "wait"), ordered = TRUE)
  reversed <- difference_gam(planted$form, planted$tokens)
  expect_equal(reversed$levels, c("weight", "wait"))
  expect_near(reversed$difference, -found$difference, 0.2)
})

test_that("forms of any size agree with mgcv on the long table", {
  for (shape in list(c(1, 30), c(2, 12), c(3, 4), c(8, 1), c(7, 2))) {
    small <- simulate_pair(n = 61, bands = shape[1], steps = shape[2], effect = 12)
    found <- difference_gam(small$form, small$tokens, covariates = "pause_after", k = c(6, 4))
    rows <- long_table(small$form, small$tokens)
    model <- mgcv::gam(found$formula, data = rows, method = "REML")
    expect_near(c(t(found$difference)), peer_difference(model, rows)$estimate, 0.01)
    expect_near(fitted(found$model), fitted(model), 0.01)
    expect_equal(cooks.distance(found$model), cooks.distance(model), tolerance = 0.01,
                 ignore_attr = TRUE)
  }
})

test_that("awkward covariates are handled and reported", {
  tokens <- transform(pair$tokens, speaking_rate = 4, pause_before = word == "wait",
                      pause_after = NULL, empty = NA, list = rep(1:2, each = 25))
  tokens$duration[1:3] <- c(NA, Inf, NaN)
  tokens$`mood (rated)` <- rep_len(c("calm", NA, "tense"), 50)
  tokens$time <- rev(pair$tokens$duration)
  wanted <- c(paper_covariates, "empty", "list", "mood (rated)", "speaker", "time")
  found <- quietly(difference_gam(pair$form, tokens, covariates = wanted))
  expect_equal(found$covariates$term, c("smooth", "constant", "redundant", "absent", "constant",
                                        "linear", "factor", "random", "smooth"))
  expect_equal(found$covariates$missing, c(3, 0, 0, 0, 50, 0, 17, 0, 0))
  expect_match(found$warnings, "pause_after|pause_before")
  expect_equal(nobs(found$model), 50 * 200)
  model <- mgcv::bam(found$formula, data = found$model$model)
  expect_near(fitted(found$model), fitted(model), 0.02)
  expect_near(c(predict(found)), fitted(model), 0.02)
})

test_that("a handful of tokens can be fitted", {
  for (n in c(2, 5, 9)) {
    few <- simulate_pair(n = n)
    expect_near(quietly(difference_gam(few$form, few$tokens))$difference, few$difference, 3)
  }
})

test_that("a formula of one's own gets the fit of bam, with AR(1) errors", {
  formula <- value ~ te(time, band) + te(time, band, by = second) + s(speaker, bs = "re")
  own <- difference_gam(pair$form, pair$tokens, formula = formula, rho = 0.4)
  direct <- function(formula) mgcv::bam(formula, data = long, rho = 0.4, AR.start = time == 1)
  model <- direct(formula)
  expect_equal(c(t(own$difference)), peer_difference(model, long)$estimate, tolerance = 1e-3)
  expect_equal(own$delta_aic, tolerance = 1e-3,
               AIC(direct(value ~ second + te(time, band) + s(speaker, bs = "re"))) - AIC(model))

  by_word <- difference_gam(pair$form, pair$tokens, discrete = TRUE,
                            formula = "value ~ word + te(time, band, by = word)")
  expect_equal(deparse(by_word$null_formula), "value ~ te(time, band) + word")
  expect_gt(cor(c(by_word$difference), c(fit$difference)), 0.9)
})

test_that("a saved fit is small, and has every method but residuals", {
  path <- save_gam(fit, withr::local_tempfile())
  saved <- readRDS(path)
  expect_lt(file.size(path), 4e5)
  tables <- c("p.table", "s.table", "r.sq", "n", "dev.expl")
  expect_equal(unclass(summary(saved$model))[tables], unclass(summary(fit$model))[tables])
  expect_equal(AIC(saved), AIC(fit))
  expect_equal(predict(saved), predict(fit))
  expect_equal(as.data.frame(saved), as.data.frame(fit))
  expect_output(print(summary(saved)), "weight \\(21 tokens\\) minus wait \\(29 tokens\\)")
  expect_refused(residuals(saved$model), "no residuals")
})

test_that("bad input is refused with its cause", {
  expect_refused(difference_gam(pair$form, pair$tokens, "speaker"), "two values, but has 7")
  expect_refused(difference_gam(pair$form, pair$tokens, "Word"), "no column 'Word'")
  expect_refused(difference_gam(pair$form[-1, , ], pair$tokens), "49 tokens")
  expect_refused(difference_gam(pair$form[, 1, ], pair$tokens), "tokens by bands by time")
  expect_refused(difference_gam(replace(pair$form, 7, NA), pair$tokens), "token 7")
  expect_refused(difference_gam(pair$form * 0, pair$tokens), "same value everywhere")
  expect_refused(difference_gam(pair$form, pair$tokens, k = 2), "3 or more")
  expect_refused(difference_gam(pair$form, pair$tokens, rho = 0.5), "need a `formula`")
  expect_refused(difference_gam(pair$form, pair$tokens, formula = value ~ second + f0), "'f0'")
})

test_that("the plot shows the means, the difference and the test's region", {
  region <- array(FALSE, c(10, 20))
  region[2:3, 5] <- TRUE
  test <- list(region = region, levels = fit$levels, sentence = "They differ.")
  layers <- ggplot2::ggplot_build(ggplot2::autoplot(fit, test = test))$data
  expect_equal(vapply(layers[1:2], nrow, 0), c(400, 200))
  outline <- layers[[length(layers)]]
  expect_equal(nrow(outline), 6)
  expect_equal(range(outline$y, outline$yend), c(1.5, 3.5))
  expect_equal(range(outline$x, outline$xend), c(3.5, 4.5) / 19)
  test$levels <- c("sea", "see")
  expect_refused(ggplot2::autoplot(fit, test = test), "same form and groups")

  pitch <- difference_gam(pair$form[, 3, , drop = FALSE], pair$tokens)
  curves <- ggplot2::ggplot_build(ggplot2::autoplot(pitch))$data
  expect_equal(curves[[4]]$y, c(pitch$difference))
})
