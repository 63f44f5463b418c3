test_that("a table of measurements goes to verdicts, as data frames", {
  skip_without_python()
  long <- withr::with_seed(1, {
    grid <- expand.grid(time = 1:6, take = 1:4, vowel = c("e", "i", "u"), speaker = 1:8)
    transform(grid, f2 = 2000 - 50 * time * (vowel == "u") + rnorm(nrow(grid), sd = 30))
  })
  long$f2[3] <- NA
  token <- c("speaker", "vowel", "take")
  made <- form_from_table(long, "f2", token = token, time = "time", unit = "Hz")
  expect_equal(dim(as.array(made$form)), c(96, 1, 6))
  expect_output(print(made$form), "96 tokens")
  back <- merge(as.data.frame(made$form), long)
  expect_equal(back$value, back$f2)
  expect_equal(nrow(back), nrow(long))

  test <- form_test(made$form, made$tokens[96:1, ], ~ vowel, n_draws = 199)
  expect_equal(test$terms[c("term", "verdict", "unit")],
               data.frame(term = "vowel", verdict = "differs", unit = "Hz"))
  expect_near(subset(test$cells, contrast == "u - e")$estimate, -50 * 1:6, 25)
  expect_refused(form_test(made$form, made$tokens, f2 ~ vowel), "write `~ terms` alone")

  study <- effects_study(long, f2 ~ vowel, withr::local_tempdir(), token = token, time = "time",
                         measured_in = "Hz", draws = 199, report = FALSE, jobs = 1)
  expect_equal(study$terms$effect_size, test$terms$effect_size, tolerance = 1e-3)
  expect_output(print(study), "vowel")
  again <- form_test(study_form(study), study$tokens[96:1, ], "vowel", n_draws = 199)
  expect_equal(again$contrasts$effect_size, study$contrasts$effect_size, tolerance = 1e-3)
})

test_that("a measure takes its own options", {
  skip_without_python()
  tokens <- head(read_corpus(simulate_corpus(file.path(withr::local_tempdir(), "corpus"))), 3)
  pitch <- measure(tokens, "pitch", steps = 9, pitch_range = c(60, 400), jobs = 1)
  expect_equal(dim(pitch$values), c(3, 1, 9))
  expect_equal(pitch$channels$unit, "semitones")
  expect_refused(measure(tokens, "pitch", bands = 3), "no option 'bands'")
})
