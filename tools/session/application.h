/* Runs an application as a child, yet with the signals and the ending that it would have in our place. */
#pragma once

/* Returns the wait status; -1, with a message printed, if the application could not be started, and then
 * `failure` is the exit status that a shell would give. */
int application_run(char **arguments, int *failure);
/* Dies of the signal that the application died of, or returns its exit status. */
int application_pass_on(int wait_status);
