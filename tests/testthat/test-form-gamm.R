test_that("form_gamm's curve is that of bam for the formula that it reports", {
  skip_without_python()
  long <- simulate_tracks(n = 60, speakers = 6, steps = 7, effect = 150, token_sd = 20)
  tokens <- long[long$start, c("speaker", "group")]
  gamm <- form_gamm(array(matrix(long$f2, ncol = 7, byrow = TRUE), c(60, 1, 7)), tokens, ~ group,
                    k = 5)
  rows <- transform(gamm$fits[[1]]$model, start = time == 0)
  peer <- quietly(mgcv::bam(as.formula(gamm$models$formula), data = rows, rho = gamm$models$rho,
                            AR.start = start))
  at <- function(level) predict(peer, replace(rows[1:7, ], "group", level), type = "lpmatrix")
  contrast <- at("b") - at("a")
  se <- unname(standard_errors(contrast, vcov(peer)))
  expect_lt(max(abs(gamm$cells$estimate - contrast %*% coef(peer)) / se), 0.1)
  expect_equal(gamm$cells$standard_error, se, tolerance = 0.1)

  expect_equal(tidy(gamm)$contrast, "b - a")
  expect_equal(glance(gamm)$nobs, 420)
  expect_equal(fitted(gamm)[[1]] + residuals(gamm)[[1]], long$f2)
  expect_equal(coef(gamm)[[1]], coef(gamm$fits[[1]]))
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(gamm), 3)$y, as.data.frame(gamm)$estimate)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(gamm, "autocorrelation"), 3)$y,
               gamm$autocorrelation$after)
  expect_output(print(gamm), "form_test\\(\\) gives the verdict")
})

test_that("a score of a surface gets lmer's estimate and standard error", {
  tokens <- withr::with_seed(1, data.frame(
    speaker = gl(50, 8), session = gl(100, 4), word = factor(sample(12, 400, TRUE)), x = rnorm(400)
  ))
  score <- withr::with_seed(2, with(tokens, rnorm(50)[speaker] * x + rnorm(50)[speaker] +
                                      rnorm(100)[session] + rnorm(12)[word] + rnorm(400)))
  random <- data.frame(factor = c("speaker", "speaker", "session", "word"), by = c(NA, "x", NA, NA))
  random <- surface_random(list(tokens = tokens, random = random))
  fits <- fit_scores(cbind(score), cbind(1, tokens$x), random, 2)
  ours <- score_effects(fits, random$penalty, 1)
  peer <- lme4::lmer(score ~ x + (x || speaker) + (1 | session) + (1 | word), tokens)
  expect_near(ours$scores, lme4::fixef(peer)[[2]], 0.01)
  expect_equal(sqrt(c(ours$covariance)), sqrt(vcov(peer)[2, 2]), tolerance = 0.05)
})

test_that("random effects that leave no error give a fit, and do not spoil the next score's", {
  tokens <- withr::with_seed(1, data.frame(a = factor(sample(rep(1:10, 4))), b = gl(8, 5), x = 0:1))
  exact <- withr::with_seed(2, rnorm(10)[tokens$a] + rnorm(8)[tokens$b] + tokens$x)
  noisy <- withr::with_seed(3, rnorm(40))
  random <- data.frame(factor = c("a", "b"), by = NA)
  random <- surface_random(list(tokens = tokens, random = random))
  fits <- fit_scores(cbind(exact, noisy), cbind(1, tokens$x), random, 2)
  found <- score_effects(fits, random$penalty, 1)
  expect_near(found$scores[1], 1, 0.01)
  expect_equal(sqrt(found$covariance[2, 2]), sd(noisy) / sqrt(10), tolerance = 0.15)
  exact <- quietly(fast_bam(exact ~ x + s(a, bs = "re") + s(b, bs = "re"), data = tokens))
  expect_near(coef(exact)[["x"]], 1, 0.01)
})

test_that("tests have the tables and plots that fits have", {
  skip_without_python()
  pair <- simulate_pair(n = 40, bands = 8, steps = 10)
  drawn <- function(test, layer) ggplot2::layer_data(ggplot2::autoplot(test), layer)
  two <- contrast_test(pair$form, pair$tokens, n_draws = 39)
  expect_equal(tidy(two)[c("contrast", "p.value")],
               data.frame(contrast = "weight - wait", p.value = two$p_value))
  expect_equal(subset(as.data.frame(two), channel == 3 & step == 7)$estimate, two$difference[3, 7])
  expect_equal(nrow(drawn(two, 1)), 80)
  terms <- form_test(pair$form[, 1:2, ], pair$tokens, ~ word, n_draws = 39)
  expect_equal(tidy(terms)$conf.low, terms$terms$effect_low)
  expect_equal(glance(terms)$nobs, 40)
  expect_equal(drawn(terms, 3)$y, as.data.frame(terms)$estimate)
  number <- response_test(pair$tokens, n_draws = 39)
  expect_equal(unlist(drawn(number, 2)[c("xmin", "xmax")], use.names = FALSE),
               number$effect_interval)
  clusters <- cluster_test(pair$form[, 1, ], n_permutations = 99)
  expect_equal(as.data.frame(clusters)$p.value, rep(tidy(clusters)$p.value, 10))
  expect_equal(drawn(clusters, 1)$y, c(clusters$t))
})

test_that("a simultaneous band is t's for one cell, and Sidak's for independent ones", {
  band <- function(root, df) {
    effect <- list(estimate = rep(2.5, nrow(root)), root = root)
    withr::with_seed(1, simultaneous_band(list(effect), df, 0.05, draws = 20000))
  }
  expect_equal(band(matrix(1, 9), 7)$margin[1], qt(0.975, 7), tolerance = 0.02)
  expect_equal(band(diag(9), 1e5)$p_value, 1 - (1 - 2 * pnorm(-2.5))^9, tolerance = 0.05)
})
