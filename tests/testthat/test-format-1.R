# What release 0.1.0 wrote stays readable, without Python.

test_that("each kind of results folder opens whole", {
  for (kind in c("homophones", "contrast", "lexicon", "phonemes")) {
    study <- read_study(format_1(kind))
    files <- list.files(format_1(kind, c("tables", "arrays")))
    expect_equal(study$kind, kind)
    expect_contains(names(study), tools::file_path_sans_ext(files))
  }
})

test_that("tables and arrays keep their values", {
  study <- read_study(format_1("homophones"))
  expect_equal(study$pairs$q_value, c(0.64, 0.01))
  expect_equal(study$tokens$token_id[4], "speaker01/utterance3@3199")
  expect_near(c(study$form[4, 3, 2], study$meaning[4, 3]), c(-53.826557, -0.684081), 1e-5)
  expect_near(read_study(format_1("phonemes"))$sound_scores[2, 3, 4], 0.037333, 1e-6)
})

test_that("a saved GAM summarizes, predicts and plots", {
  fit <- study_gam(format_1("homophones"), c("wait", "weight"))
  expect_near(fit$delta_aic, 45.641657, 1e-5)
  expect_near(AIC(fit$null_model) - AIC(fit), 45.641657, 1e-5)
  expect_output(print(summary(fit)), "weight (20 tokens) minus wait (20 tokens)", fixed = TRUE)
  cell <- data.frame(word = c("wait", "weight"), time = 6, band = 4, duration = 0.3,
                     speaking_rate = 4, pause_before = FALSE, pause_after = FALSE)
  expect_near(diff(predict(fit, cell)), fit$difference[4, 6], 1e-6)
  expect_equal(ggplot2::autoplot(fit)$scales$get_scales("y")$name, "Frequency (Hz)")
  pitch <- study_gam(format_1("contrast"))
  expect_near(pitch$delta_aic, -1.739293, 1e-5)
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(pitch)), "ggplot_built")
})

test_that("a saved duration model gives the fit that was saved with it", {
  expect_near(r_squared(readRDS(format_1("lexicon", "models", "A.rds")))[[1]], 0.670944, 1e-5)
})

test_that("a study prints its findings", {
  expect_output(print(read_study(format_1("homophones"))), "wait/weight +20 +20 .* differs")
  expect_output(print(read_study(format_1("contrast"))), "these speakers only")
  expect_output(print(read_study(format_1("lexicon"))), "pseudowords +production +4")
  expect_output(print(read_study(format_1("phonemes"))), "sound +group +manner")
})
