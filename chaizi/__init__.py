"""Builds the tables of components and similar shapes."""
