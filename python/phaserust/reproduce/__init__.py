"""The figures of the two sources, drawn through the public interface alone."""
