test_that("formants become a table and Pillai scores, and a slip is found", {
  skip_without_python()
  corpus <- simulate_corpus(file.path(withr::local_tempdir(), "corpus"))
  phones <- subset(read_corpus(corpus, unit = "phone"), speaker < "speaker05")
  vowels <- subset(phones, phone %in% c("IY", "EY") & speaker == "speaker01")
  formants <- measure(vowels, "formants", jobs = 1)
  middles <- track_table(formants, vowels, at = 0.5)
  expect_equal(middles$f2, as.array(formants)[, 2, 11], tolerance = 1e-6, ignore_attr = TRUE)
  theirs <- summary(stats::manova(cbind(f1, f2) ~ phone, middles))$stats["phone", "Pillai"]
  expect_equal(pillai_scores(formants, vowels, "phone")$pillai, theirs, tolerance = 1e-5)
  expect_equal(measure(vowels, "intensity", steps = 5)$channels$unit, "dB")
  expect_equal(measure(vowels, "moments", min_hz = 0)$channels$label[1], "centre of gravity")

  moved <- phones$audio == phones$audio[1]
  phones[moved, c("start", "end")] <- phones[moved, c("start", "end")] - 0.1
  found <- check_alignment(phones, jobs = 1)$misaligned
  expect_equal(found$audio, phones$audio[1])
  expect_near(found$slip_ms, 100, 15)
})
