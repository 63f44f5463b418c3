# What a user of mgcv, lme4 and their companions expects of a fit.

pair <- simulate_pair(n = 40, bands = 8, steps = 10)
fit <- difference_gam(pair$form, pair$tokens)

test_that("a difference GAM has the usual methods", {
  expect_equal(coef(fit), coef(fit$model))
  expect_equal(fitted(fit) + residuals(fit), long_table(pair$form, pair$tokens)$value)
  expect_equal(tidy(fit)$term[c(1, 2, 5)],
               c("(Intercept)", "pause_beforeTRUE", "te(time,band):second"))
  expect_false("p.value" %in% names(tidy(fit)))
  expect_equal(glance(fit)[c("AIC", "nobs")], data.frame(AIC = fit$aic, nobs = 3200))
  withr::local_pdf(NULL)
  expect_s3_class(plot(fit), "ggplot")
})

test_that("emmeans compares the groups by name", {
  skip_if_not_installed("emmeans")
  means <- emmeans::emmeans(fit, revpairwise ~ word, at = list(time = 3, band = 2))
  expect_equal(as.data.frame(means$contrasts)[c("estimate", "SE")], ignore_attr = TRUE,
               data.frame(estimate = fit$difference[2, 3], SE = fit$standard_error[2, 3]))
})

test_that("gratia and itsadug take the paper's model", {
  skip_if_not_installed("gratia")
  skip_if_not_installed("itsadug")
  expect_equal(gratia::fitted_values(fit$model)$.fitted, fitted(fit), ignore_attr = TRUE)
  found <- gratia::difference_smooths(fit$model, select = "te(time,band)", n = 10)
  corner <- found[found$time == 10 & found$band == 1, ]
  expect_equal(c(corner$.diff, corner$.se), c(-fit$difference[1, 10], fit$standard_error[1, 10]),
               ignore_attr = TRUE)
  drawn <- itsadug::plot_diff(fit$model, "time", list(second = c(1, 0)), list(band = 2),
                              n.grid = 10, plot = FALSE, print.summary = FALSE)
  expect_equal(drawn$est, fit$difference[2, ])
})

test_that("the long table needs no groups, and keeps gaps and ordered factors", {
  tokens <- data.frame(vowel = ordered(rep_len(c("i", "e", "a"), 40), c("i", "e", "a")))
  contrasts(tokens$vowel) <- "contr.treatment"
  long <- long_table(replace(pair$form, 1, NA), tokens)
  expect_named(long, c("value", "time", "band", "token", "vowel"))
  expect_equal(which(is.na(long$value)), 1)
  expect_identical(long$vowel[long$time == 1 & long$band == 1], tokens$vowel[1:40])
})

test_that("an ordered `by` gives mgcv's difference smooth", {
  tokens <- transform(pair$tokens, word = ordered(word))
  own <- difference_gam(pair$form, tokens, formula = value ~ word + s(time) + s(time, by = word))
  expect_equal(vapply(own$model$smooth, `[[`, "", "label"), c("s(time)", "s(time):wordweight"))
})

test_that("a 0/1 response gets glmer's logistic model", {
  durations <- transform(simulate_durations(), short = as.numeric(duration < median(duration)))
  formula <- short ~ following + rate + (1 | speaker)
  model <- mixed_model(formula, durations)
  peer <- lme4::glmer(formula, durations, family = binomial)
  expect_equal(as.matrix(coefficient_table(model)[c("estimate", "se", "t", "p_value")]),
               coef(summary(peer)), ignore_attr = TRUE, tolerance = 0.02)
  expect_equal(anova_table(model)$p_value, car::Anova(peer)[[3]], tolerance = 0.02)
  expect_equal(r_squared(model), quietly(MuMIn::r.squaredGLMM(peer))[1, ], ignore_attr = TRUE,
               tolerance = 1e-3)
  at <- data.frame(following = c("nasal", "plosive", "vowel"), rate = mean(durations$rate))
  expect_equal(effect_table(model, "following")$estimate, ignore_attr = TRUE,
               predict(peer, at, re.form = NA, type = "response"))
  expect_equal(variance_table(model)$group, "speaker")
  smaller <- mixed_model(short ~ rate + (1 | speaker), durations)
  expect_equal(compare_models(smaller, model)$chisq[2], anova(smaller, peer)$Chisq[2],
               tolerance = 1e-4)
  expect_refused(select_model(model), "Gaussian models only")
  expect_s4_class(mixed_model(formula, durations, family = gaussian), "lmerMod")
  expect_refused(mixed_model(rate ~ affix, durations, family = "binomial"), "0 and 1")
  expect_refused(mixed_model(formula, durations, family = binomial("probit")), "usual link")
})

test_that("counts get a Poisson model, and a warning if they vary too much", {
  counts <- withr::with_seed(1, data.frame(x = rnorm(200), y = rnbinom(200, size = 1, mu = 5)))
  expect_warning(model <- mixed_model(y ~ x, counts, family = poisson), "p-values are too small")
  expect_equal(coefficient_table(model)$se, coef(summary(glm(y ~ x, poisson, counts)))[, 2],
               ignore_attr = TRUE)
})

test_that("the data set is the simulation that its help names, and the package can be cited", {
  expect_equal(glides, simulate_tracks())
  expect_match(quietly(format(utils::citation("semaphone"))), "meaning shapes", all = FALSE)
})
