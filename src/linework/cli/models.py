import click


@click.command()
def models() -> None:
    """List the models that --model takes by name, and what each is for."""
    from linework.detection.card import read_card, read_parts
    from linework.detection.catalogue import DEFAULT_MODEL, bundled_models

    for name, folder in sorted(bundled_models().items(), key=lambda model: model[0] != DEFAULT_MODEL):
        card = read_card(folder)
        print(f"{name}  {card.summary}")
        if any(part.card.borrowed_sha256 for part in read_parts(folder)):
            print("    Needs the torch extra, and downloads pretrained weights on first use")
        for dataset, figures in card.scores.items():
            print(f"    {dataset}: {figures}")
        for job, taken in card.milliseconds.items():
            print(f"    {job}: {taken:g} ms")
        if card.sample:
            print(f"    Sample: {folder / card.sample}")
        print(f"    Suggested threshold: {card.threshold}")
        print(f"    {card.terms}")
