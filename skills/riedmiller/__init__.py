"""The two experiments of Riedmiller and Janusz: a rolling ball, and a Khepera among obstacles."""
