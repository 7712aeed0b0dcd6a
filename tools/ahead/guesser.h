/* The worker's child that compiles ahead. It keeps a crew as large as the budget allows, and gives it the
 * plan's steps. See docs/ahead.md. */
#pragma once

/* Reads the messages of jobs/guess.h, a packet each, until the socket is closed. */
void guesser_run(int messages);
