# The homophone study of Tseng et al., from R.
#
#   ./run Rscript analyses/homophones.R [CORPUS [OUTPUT]]
#
# Without a corpus, it studies the demo's simulated one. Results go to the folder OUTPUT,
# which is out/homophones-r by default.

library(semaphone)

arguments <- commandArgs(trailingOnly = TRUE)
corpus <- if (length(arguments) >= 1) arguments[1] else simulate_corpus(tempfile("corpus"))
output <- if (length(arguments) >= 2) arguments[2] else "out/homophones-r"

study <- homophone_study(corpus, file.path(output, "study"))
shown <- c("word_a", "word_b", "n_a", "n_b", "delta_aic", "p_value", "q_value", "verdict")
print(study$pairs[shown], digits = 3)

# A closer look at the pair with the strongest evidence, step by step.
best <- study$pairs[which.min(study$pairs$p_value), ]
tokens <- subset(study$tokens, word %in% c(best$word_a, best$word_b))
form <- time_normalized_spectrograms(tokens)
fit <- difference_gam(form, tokens, by = "word")
test <- contrast_test(form, tokens, by = "word")
print(summary(fit))
print(test)

figure <- ggplot2::autoplot(fit, test = test, frequencies = band_frequencies())
ggplot2::ggsave(file.path(output, "difference.pdf"), figure, grDevices::cairo_pdf, width = 9,
                height = 4.5)
message("The report is ", file.path(study$folder, "report.html"))
